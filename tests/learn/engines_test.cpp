// Whole learners on the CPU, at the sizes where its fast paths begin and end: rows of several
// vectors and words, blocks of several chunks, and sums made early.

#include <gtest/gtest.h>

#include "learn/agreement.h"
#include "learn/operator_models.h"
#include "learn/random_models.h"
#include "spiketrace/graph/spike.h"
#include "spiketrace/nn/losses.h"
#include "support/engines.h"
#include "support/tier.h"

namespace spiketrace::test {
namespace {

constexpr std::int64_t kClasses = 19;

/// Adaptive neurons that keep their spike as a state, and learn their constants.
std::shared_ptr<Sketch> adaptive_layer(std::int64_t inputs, std::int64_t neurons) {
  auto model = std::make_shared<Sketch>();
  const Param w_in = model->param("w_in", {inputs, neurons}, 6 / std::sqrt(inputs));
  const Param w_rec = model->param("w_rec", {neurons, neurons}, 1 / std::sqrt(neurons));
  const Param w_out = model->param("w_out", {neurons, kClasses}, 1 / std::sqrt(neurons));
  const Param leak = model->param("leak", {neurons});
  const Param coupling = model->param("coupling", {neurons}, 0.1);
  const State u = model->state("u", {neurons});
  const State w = model->state("w", {neurons});
  const State z = model->state("z", {neurons});
  const State y = model->state("y", {kClasses});
  model->body = [=](const Value& x) {
    const Value alpha = sigmoid(leak + 1);
    const Value current = matmul(x, w_in) + matmul(z.value(), w_rec) - w.value();
    const Value p = alpha * u.value() + (1 - alpha) * current;
    z.set(spike(p - 1));
    u.set(p * (1 - detach(z.value())));
    w.set(0.9 * w.value() + 0.1 * (coupling * u.value() + z.value()));
    y.set(0.7 * y.value() + matmul(z.value(), w_out));
    return y.value();
  };
  return model;
}

Problem classification(Random& random, const Dims& dims, std::int64_t classes, bool has_reals) {
  Problem problem{.inputs = random_spikes(random, dims, 0.25),
                  .targets = {DType::int64, {dims[0], dims[1]}},
                  .mask = random_mask(random, {dims[0], dims[1]})};
  for (std::int64_t& label : problem.targets.values<std::int64_t>()) label = random.below(classes);
  if (has_reals) {
    problem.inputs = {problem.inputs, DType::float64};
    for (double& value : problem.inputs.values<double>()) value *= 1 + random.normal();
  }
  return problem;
}

/// Of the interpreter on one thread, and of generated code on one and on three.
void expect_same_bits(Module& model, const Problem& problem, CompileOptions options) {
  const auto run = [&](bool interprets, int threads) {
    options.device.threads = threads;
    return with_interpreter(interprets, [&] {
      Learner learner(model, {"batch", problem.inputs.dims()[2]}, losses::cross_entropy, options);
      return learner.grad({problem.inputs.view(), problem.targets, problem.mask, true});
    });
  };
  SCOPED_TRACE(to_string(options.rule));
  const Result expected = run(true, 1);
  for (const int threads : {1, 3}) {
    const Result result = run(false, threads);
    EXPECT_EQ(result.loss, expected.loss);
    EXPECT_TRUE(same_bits(result.outputs, expected.outputs));
    EXPECT_TRUE(same_bits(result.grads, expected.grads)) << threads << " threads";
  }
}

struct Sizes {
  std::int64_t steps, samples, inputs, neurons;
  bool has_reals;
};

class Sized : public testing::TestWithParam<Sizes> {};

TEST_P(Sized, GeneratedCodeHasTheInterpretersBitsOnAnyThreads) {
  ONE_IN_QUICK_TIER(8);
  const auto [steps, samples, inputs, neurons, has_reals] = GetParam();
  Random random;
  const auto model = adaptive_layer(inputs, neurons);
  const Problem problem = classification(random, {steps, samples, inputs}, kClasses, has_reals);
  for_each_instruction_set([&] {
    if (hwy::SupportedAndGeneratedTargets().front() > HWY_AVX2) return;
    expect_same_bits(*model, problem, {{"d_rtrl", 1}, DType::float32, 80});
    expect_same_bits(*model, problem, {{"bptt"}, DType::float32});
    expect_same_bits(*model, problem, {{"pp_prop"}, DType::float64});
  });
}

INSTANTIATE_TEST_SUITE_P(, Sized,
                         testing::Values(Sizes{1, 1, 70, 65, false}, Sizes{2, 3, 5, 130, true},
                                         Sizes{3, 37, 9, 17, false}, Sizes{33, 5, 64, 64, true},
                                         Sizes{97, 2, 65, 273, false}, Sizes{170, 7, 1, 36, true},
                                         Sizes{165, 3, 131, 3, true}, Sizes{530, 2, 4, 49, false}));

class Assorted : public testing::TestWithParam<int> {};

TEST_P(Assorted, GeneratedCodeHasTheInterpretersBitsUnderEveryRule) {
  ONE_IN_QUICK_TIER(8);
  Random random(GetParam());
  const auto model = random_model(GetParam(), 7, 3);
  const Dims dims{1 + random.below(12), 1 + random.below(9), 7};
  const Problem problem = classification(random, dims, 3, random.below(2) == 0);
  for (const Rule& rule : deterministic_rules(1 + random.below(3))) {
    if (random.below(3) == 0) expect_same_bits(*model, problem, {rule, DType::float32});
  }
}

INSTANTIATE_TEST_SUITE_P(, Assorted, testing::Range(0, 24));

class LongBlocks : public testing::TestWithParam<Rule> {};

/// Blocks of 66 steps make sums early, and those of 40 do not. One of all steps has more rows than
/// are transposed at once.
TEST_P(LongBlocks, AgreeWithTheOracle) {
  ONE_IN_QUICK_TIER(4);
  Random random;
  const Problem problem = classification(random, {520, 2, 5}, kClasses, GetParam().name == "bptt");
  expect_agreement(*adaptive_layer(5, 18), GetParam(), losses::cross_entropy, problem, random, {},
                   {40, 66, 520});
}

INSTANTIATE_TEST_SUITE_P(, LongBlocks,
                         testing::Values(Rule{"d_rtrl"}, Rule{"d_rtrl", 1}, Rule{"d_rtrl", 3},
                                         Rule{"bptt"}));

class Chunked : public testing::TestWithParam<std::string> {};

TEST_P(Chunked, AgreesWithTheOracle) {
  ONE_IN_QUICK_TIER(4);
  constexpr std::int64_t kSteps = 71;
  Random random;
  const auto model = operator_model(GetParam());
  const Problem problem{.inputs = random_spikes(random, {kSteps, 3, kOperatorInputs}, 0.4),
                        .targets = random.normal({kSteps, 3, kOperatorOutputs}, 1),
                        .mask = random_mask(random, {kSteps, 3})};
  for (const Rule& rule : {Rule{"pp_prop"}, Rule{"d_rtrl", 5}, Rule{"dni", 5}, Rule{"bptt"}})
    expect_agreement(*model, rule, losses::squared_error, problem, random, {}, {65});
}

INSTANTIATE_TEST_SUITE_P(, Chunked, testing::ValuesIn(operator_names()));

TEST(ProductsOfParameters, WaitForAMatrixThatTakesSeveralKernels) {
  Sketch model;
  const Param left = model.param("left", {6, 3});
  const Param right = model.param("right", {4, 3});
  const State y = model.state("y", {4});
  model.body = [&](const Value& x) {
    const Value factor = tanh(transpose(tanh(right), {1, 0}));
    y.set(0.7 * y.value() + matmul(x, matmul(left, factor)));
    return y.value();
  };
  Random random;
  const Problem problem = classification(random, {9, 2, 6}, 4, false);
  for (const Rule& rule : {Rule{"bptt"}, Rule{"d_rtrl"}})
    expect_agreement(model, rule, losses::cross_entropy, problem, random);
}

TEST(WideMatrices, AgreeWithTheOracle) {
  SLOW_TEST();
  Random random;
  const Problem problem = classification(random, {140, 2, 1030}, kClasses, false);
  expect_agreement(*adaptive_layer(1030, 70), {"d_rtrl", 1}, losses::cross_entropy, problem, random,
                   {.threads = 3}, {65});
}

}  // namespace
}  // namespace spiketrace::test
