#include "learn/agreement.h"

#include <gtest/gtest.h>

#include "graph/trace.h"
#include "support/sketch.h"

namespace spiketrace::test {
namespace {

bool is_synthesizer(const std::string& path) { return path.starts_with("synthesizer."); }

void randomize_synthesizers(Learner& learner) {
  Random random;
  for (const auto& [path, values] : learner.parameters()) {
    if (is_synthesizer(path)) learner.set_parameters({{path, random.normal(values.dims(), 0.1)}});
  }
}

/// Whatever the report calls exact must be.
void expect_honest_report(Module& model, const Loss& loss, const Problem& problem,
                          const CompilationReport& report, const NamedTensors& grads) {
  Learner exact(model, {"batch", problem.inputs.dims()[2]}, loss, {{"bptt"}, DType::float64});
  const NamedTensors expected =
      exact
          .grad({problem.inputs.view(), problem.targets, problem.mask, true},
                {.reduction = Reduction::sum})
          .grads;
  for (const GradientPaths& claim : report.gradients()) {
    const std::string path = to_string(claim.path);
    if (!claim.exact() || dot(expected.at(path), expected.at(path)) < 1e-20) continue;
    EXPECT_LT(relative_error(grads.at(path), expected.at(path)), 1e-9)
        << path << " is called exact";
  }
}

}  // namespace

std::vector<Rule> deterministic_rules(std::int64_t window) {
  return {{"d_rtrl"},
          {"pp_prop", {}, 0.7},
          {"d_rtrl", window},
          {"pp_prop", window, 0.8},
          {"bptt"},
          {.name = "e_prop", .kappa = 0.6},
          {.name = "e_prop", .signal = "random_feedback", .kappa = 0.6, .feedback_seed = 3},
          {"ostl_recurrent"},
          {"ostl_recurrent", window},
          {"ostl_feedforward"},
          {"snap"},
          {.name = "snap", .window = window, .order = 3},
          {"three_factor"},
          {"dni", window},
          {.name = "d_rtrl", .window = window, .signal = "random_feedback"},
          {.name = "d_rtrl", .decay = 0.6, .recursion = "scalar_leak"},
          {.name = "d_rtrl", .window = window, .recursion = "none"},
          {.name = "pp_prop", .recursion = "scalar_leak", .input_decay = 0.5},
          {.name = "pp_prop", .scope = "coupled"},
          {.name = "pp_prop", .signal = "modulatory"},
          {.name = "snap", .signal = "modulatory"}};
}

void expect_agreement(Module& model, const Rule& rule, const Loss& loss, Problem problem,
                      Random& random, const DeviceOptions& device,
                      std::vector<std::int64_t> blocks) {
  SCOPED_TRACE(to_string(rule));
  const Dims& dims = problem.inputs.dims();
  std::vector<Result> results;
  std::shared_ptr<const TraceGraph> analysis;
  if (blocks.empty()) blocks = {1, 7, dims[0]};
  for (const std::int64_t block : blocks) {
    Learner learner(model, {"batch", dims[2]}, loss, {rule, DType::float64, block, device});
    if (rule.name == "dni") randomize_synthesizers(learner);
    results.push_back(learner.grad({problem.inputs.view(), problem.targets, problem.mask, true},
                                   {.reduction = Reduction::sum}));
    problem.parameters = learner.parameters();
    analysis = learner.graph();
  }
  expect_honest_report(model, loss, problem, CompilationReport(analysis), results[0].grads);
  const Step step = trace_loss(analysis->step, loss,
                               {problem.targets.dims().begin() + 2, problem.targets.dims().end()},
                               analysis->rule.follows_modulator());
  for (const auto& [path, values] : problem.parameters) {
    if (is_synthesizer(path)) continue;
    const Tensor direction = random.normal(values.dims(), 1);
    const OracleResult expected = oracle(*analysis, step, problem, path, direction);
    for (const Result& result : results) {
      const Tensor& gradient = result.grads.at(path);
      EXPECT_NEAR(result.loss, expected.loss, 1e-10 * expected.loss);
      EXPECT_NEAR(dot(gradient, direction), expected.slope,
                  1e-12 + 1e-9 * std::sqrt(dot(gradient, gradient)))
          << path << ", run " << &result - results.data();
    }
  }
}

Tensor random_mask(Random& random, const Dims& dims) {
  Tensor mask(DType::float64, dims);
  for (double& weight : mask.values<double>()) weight = 0.5 * random.below(4);
  return mask;
}

}  // namespace spiketrace::test
