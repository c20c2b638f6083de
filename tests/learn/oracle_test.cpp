#include "learn/oracle.h"

#include <gtest/gtest.h>

#include "graph/trace.h"
#include "learn/random_models.h"
#include "spiketrace/nn/layers.h"
#include "spiketrace/nn/losses.h"
#include "spiketrace/nn/neurons.h"

namespace spiketrace::test {
namespace {

/// Checks every parameter's gradient along a random direction, for blocks of 1, 7 and all steps.
void expect_agreement(Module& model, const Rule& rule, const Loss& loss, Problem problem,
                      Random& random) {
  const Dims& dims = problem.inputs.dims();
  std::vector<Result> results;
  std::shared_ptr<const TraceGraph> traced;
  for (const std::int64_t block : {std::int64_t{1}, std::int64_t{7}, dims[0]}) {
    Learner learner(model, {"batch", dims[2]}, loss, {rule, DType::float64, block});
    results.push_back(learner.grad({problem.inputs.view(), problem.targets, problem.mask, true},
                                   {.reduction = Reduction::sum}));
    problem.parameters = learner.parameters();
    traced = learner.graph();
  }
  const Step step = trace_loss(traced->step, loss,
                               {problem.targets.dims().begin() + 2, problem.targets.dims().end()});
  for (const auto& [path, values] : problem.parameters) {
    const Tensor direction = random.normal(values.dims(), 1);
    const OracleResult expected = oracle(*traced, step, problem, path, direction);
    for (const Result& result : results) {
      const Tensor& gradient = result.grads.at(path);
      EXPECT_NEAR(result.loss, expected.loss, 1e-10 * expected.loss);
      EXPECT_NEAR(dot(gradient, direction), expected.slope,
                  1e-12 + 1e-9 * std::sqrt(dot(gradient, gradient)))
          << path << " under " << rule.name << ", window " << rule.window.value_or(0) << ", run "
          << &result - results.data();
    }
  }
}

Tensor random_mask(Random& random, const Dims& dims) {
  Tensor mask(DType::float64, dims);
  for (double& weight : mask.values<double>()) weight = 0.5 * random.below(4);
  return mask;
}

class RandomModel : public testing::TestWithParam<int> {};

TEST_P(RandomModel, AgreesWithTheOracle) {
  constexpr std::int64_t kSteps = 11, kInputs = 7, kOutputs = 3;
  Random random(GetParam());
  const std::int64_t samples = 1 + random.below(3);
  const auto model = random_model(GetParam(), kInputs, kOutputs);
  Problem problem{
      .inputs = random_spikes(random, {kSteps, samples, kInputs}, 0.1 + 0.6 * random.uniform()),
      .targets = random.normal({kSteps, samples, kOutputs}, 1),
      .mask = random_mask(random, {kSteps, samples})};
  if (random.below(2) == 0) {
    problem.inputs = {problem.inputs, DType::float64};
    for (double& value : problem.inputs.values<double>()) value *= 1 + random.normal();
  }
  Loss loss = losses::squared_error;
  if (random.below(2) == 0) {
    loss = losses::cross_entropy;
    problem.targets = {DType::int64, {kSteps, samples}};
    for (std::int64_t& label : problem.targets.values<std::int64_t>())
      label = random.below(kOutputs);
  }
  const std::int64_t window = 1 + random.below(4);
  for (const Rule& rule : {Rule{"d_rtrl"},
                           {"pp_prop", {}, 0.7},
                           {"d_rtrl", window},
                           {"pp_prop", window, 0.8},
                           {"bptt"}}) {
    expect_agreement(*model, rule, loss, problem, random);
  }
}

INSTANTIATE_TEST_SUITE_P(, RandomModel, testing::Range(0, 48));

TEST(Oracle, AgreesPastEveryChunkOfTheKernels) {
  // More than a word of inputs, a panel of neurons and a chunk of steps or transposed inputs.
  for (const Dims& sizes : {Dims{9, 7, 131, 67}, Dims{1030, 1, 2, 3}, Dims{8, 1, 1100, 2}}) {
    const std::int64_t steps = sizes[0], samples = sizes[1], inputs = sizes[2], neurons = sizes[3];
    Random random(1);
    nn::Sequential model(
        {std::make_shared<nn::Linear>(inputs, neurons, random, nn::LinearOptions{false, 4}),
         std::make_shared<nn::AdaptiveLif>(neurons, random,
                                           nn::AdaptiveLifOptions{{.recurrent = true}})});
    const Problem problem{.inputs = random_spikes(random, {steps, samples, inputs}, 0.1),
                          .targets = random.normal({steps, samples, neurons}, 1),
                          .mask = random_mask(random, {steps, samples})};
    for (const Rule& rule : {Rule{"d_rtrl"}, {"pp_prop"}, {"d_rtrl", steps / 2 + 1}}) {
      expect_agreement(model, rule, losses::squared_error, problem, random);
    }
  }
}

}  // namespace
}  // namespace spiketrace::test
