#include "learn/oracle.h"

#include <gtest/gtest.h>

#include <valarray>

#include "graph/trace.h"
#include "learn/agreement.h"
#include "learn/operator_models.h"
#include "learn/random_models.h"
#include "spiketrace/nn/layers.h"
#include "spiketrace/nn/losses.h"
#include "spiketrace/nn/neurons.h"
#include "support/tier.h"

namespace spiketrace::test {
namespace {

class RandomModel : public testing::TestWithParam<int> {};

TEST_P(RandomModel, AgreesWithTheOracle) {
  ONE_IN_QUICK_TIER(8);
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
  const std::vector<Rule> rules = deterministic_rules(1 + random.below(4));
  for (std::size_t k = 0; k < rules.size(); ++k) {
    if (k < 5 || random.below(6) == 0) expect_agreement(*model, rules[k], loss, problem, random);
  }
}

INSTANTIATE_TEST_SUITE_P(, RandomModel, testing::Range(0, 48));

class Operator : public testing::TestWithParam<std::string> {
 protected:
  Problem problem(std::int64_t steps, std::int64_t samples) {
    return {.inputs = random_spikes(random, {steps, samples, kOperatorInputs}, 0.4),
            .targets = random.normal({steps, samples, kOperatorOutputs}, 1),
            .mask = random_mask(random, {steps, samples})};
  }

  Random random;
  const std::shared_ptr<Sketch> model = operator_model(GetParam());
};

TEST_P(Operator, IsTracedAndAgreesWithTheOracleUnderEveryRule) {
  ONE_IN_QUICK_TIER(4);
  const Learner learner(*model, {"batch", kOperatorInputs}, {});
  EXPECT_TRUE(learner.report().excluded_weights().empty());
  const Problem sequences = problem(9, 2);
  for (const Rule& rule : deterministic_rules(2))
    expect_agreement(*model, rule, losses::squared_error, sequences, random);
}

TEST_P(Operator, UorosMeanAgreesWithTheOracle) {
  ONE_IN_QUICK_TIER(4);
  constexpr std::int64_t kCopies = 100, kCalls = 20;
  Problem one = problem(5, 1);
  const auto copies = [](const Tensor& array) {
    TensorView view = array;
    view.dims[1] = kCopies;
    view.strides[1] = 0;
    return view;
  };
  for (const Rule& rule : {Rule{"uoro"}, Rule{"uoro", 2}}) {
    Learner learner(*model, {"batch", kOperatorInputs}, losses::squared_error,
                    {rule, DType::float64, 2});
    one.parameters = learner.parameters();
    std::vector<NamedTensors> draws(kCalls);
    for (NamedTensors& grads : draws)
      grads = learner
                  .grad({copies(one.inputs), copies(one.targets), copies(one.mask), true},
                        {.reduction = Reduction::sum})
                  .grads;
    const Step step = trace_loss(learner.graph()->step, losses::squared_error, {kOperatorOutputs});
    for (const auto& [path, values] : one.parameters) {
      // Along a gradient, so that the slope stands well above the noise.
      const Tensor& direction = draws.back().at(path);
      std::valarray<double> slopes(kCalls - 1);
      for (std::size_t k = 0; k < slopes.size(); ++k)
        slopes[k] = dot(draws[k].at(path), direction) / kCopies;
      const double mean = slopes.sum() / slopes.size();
      const double standard_error =
          std::sqrt(((slopes - mean) * (slopes - mean)).sum()) / slopes.size();
      EXPECT_NEAR(mean, oracle(*learner.graph(), step, one, path, direction).slope,
                  5 * standard_error + 1e-9)
          << path;
      EXPECT_LT(standard_error, 0.1 * std::abs(mean)) << path;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Operator, testing::ValuesIn(operator_names()),
                         [](const auto& test) { return test.param; });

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
