#include <gmock/gmock.h>

#include "graph/trace.h"
#include "learn/golden_models.h"
#include "spiketrace/nn/losses.h"
#include "support/tier.h"

namespace spiketrace::test {
namespace {

class GoldenTest : public testing::TestWithParam<std::string> {
 protected:
  Learner compile(const CompileOptions& options) const {
    return {*golden.model, {"batch", 6}, losses::squared_error, options};
  }
  Result grad(Learner& learner, std::int64_t first, std::int64_t end, bool carry) const {
    const Tensor inputs = steps(golden.problem.inputs, first, end);
    const Tensor targets = steps(golden.problem.targets, first, end);
    return learner.grad({inputs.view(), targets}, {.reduction = Reduction::sum, .carry = carry});
  }

  const Golden golden{GetParam()};
};

TEST_P(GoldenTest, GradientsMatchForEveryBlockSize) {
  ONE_IN_QUICK_TIER(2);
  for (const auto& [rule, expected] : golden_cases(golden, GetParam())) {
    for (const auto& [dtype, tolerance] :
         {std::pair{DType::float64, 1e-9}, {DType::float32, 1e-4}}) {
      for (const std::int64_t block : {std::int64_t{1}, std::int64_t{7}, kRecordedSteps}) {
        SCOPED_TRACE(testing::Message() << rule.name << " window " << rule.window.value_or(0)
                                        << " block " << block << " " << to_string(dtype));
        Learner learner = compile({rule, dtype, block});
        const Result result = grad(learner, 0, kRecordedSteps, false);
        EXPECT_NEAR(result.loss / golden.loss, 1, tolerance);
        EXPECT_LT(relative_error(result.outputs, golden.outputs), tolerance);
        for (const auto& [path, gradient] : expected) {
          EXPECT_LT(relative_error(result.grads.at(path), gradient), tolerance) << path;
        }
      }
    }
  }
}

TEST_P(GoldenTest, OracleMatches) {
  ONE_IN_QUICK_TIER(2);
  Random random;
  for (const auto& [rule, expected] : golden_cases(golden, GetParam())) {
    const auto traced = compile({rule}).graph();
    const Step step = trace_loss(traced->step, losses::squared_error, {3});
    for (const auto& [path, gradient] : expected) {
      const Tensor direction = random.normal(gradient.dims(), 1);
      EXPECT_NEAR(oracle(*traced, step, golden.problem, path, direction).slope,
                  dot(gradient, direction), 1e-9 * std::sqrt(dot(gradient, gradient)))
          << rule.name << " " << path;
    }
  }
}

TEST_P(GoldenTest, ReportMatches) {
  ONE_IN_QUICK_TIER(2);
  const CompilationReport report = compile({}).report();
  std::vector<std::vector<std::string>> groups;
  for (const HiddenGroup& group : report.hidden_groups()) {
    groups.emplace_back();
    for (const Path& state : group.states) groups.back().push_back(to_string(state));
  }
  std::map<std::string, std::vector<int>> traced;
  for (const auto& [path, indices] : report.etrace_weights()) traced[to_string(path)] = indices;
  EXPECT_EQ(groups, golden.hidden_groups);
  EXPECT_EQ(traced, golden.traced);
  EXPECT_EQ(report.counts(), golden.counts);
  for (const auto& [path, reason] : report.excluded_weights()) {
    EXPECT_THAT(golden.excluded.at(to_string(path)), testing::AnyOf(reason, ""));
  }
}

TEST_P(GoldenTest, StreamEndsInTheRecordedState) {
  ONE_IN_QUICK_TIER(2);
  Learner learner = compile({.dtype = DType::float64});
  for (std::int64_t t = 0; t < kRecordedSteps; ++t) learner.step(at_step(golden.problem.inputs, t));
  for (const auto& [path, values] : golden.final_state)
    EXPECT_LT(relative_error(learner.state().at(path), values), 1e-9);
}

TEST_P(GoldenTest, EveryCarriedTraceMatters) {
  ONE_IN_QUICK_TIER(2);
  for (const Rule& rule : {Rule{"d_rtrl"}, Rule{"pp_prop"}, Rule{"d_rtrl", 5}}) {
    Learner learner = compile({rule, DType::float64});
    const NamedTensors whole = grad(learner, 0, kRecordedSteps, false).grads;
    const NamedTensors first_half = grad(learner, 0, 10, true).grads;
    const auto error_after = [&](const Snapshot& halfway) {
      Learner resumed(halfway);
      double error = 0;
      for (const auto& [path, gradient] : grad(resumed, 10, kRecordedSteps, true).grads) {
        error =
            std::max(error, relative_error(plus(first_half.at(path), gradient), whole.at(path)));
      }
      return error;
    };
    const Snapshot intact = learner.snapshot();
    EXPECT_LT(error_after(intact), 1e-9);
    int corrupted = 0;
    for (const auto& [name, trace] : intact.tensors) {
      // A readout with no leak forgets its traces at once.
      const bool forgotten =
          GetParam() == "ff_lif_memoryless" && name.starts_with("stream.trace:1");
      if (!name.starts_with("stream.trace") || forgotten) continue;
      Snapshot damaged = intact;
      damaged.tensors[name] = plus(trace, Tensor::full(trace.dims(), 0.1));
      EXPECT_GT(error_after(damaged), 1e-6) << rule.name << " " << name;
      ++corrupted;
    }
    EXPECT_GT(corrupted, 1);
  }
}

INSTANTIATE_TEST_SUITE_P(, GoldenTest, testing::ValuesIn(kGoldenNames),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace spiketrace::test
