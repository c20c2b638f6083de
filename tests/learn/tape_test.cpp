// Learner::forward and its backward, against the calls that do both at once.

#include <gmock/gmock.h>

#include <numeric>

#include "compiler/learning_rule.h"
#include "learn/agreement.h"
#include "learn/operator_models.h"
#include "learn/random_models.h"
#include "spiketrace/learn/learner.h"
#include "spiketrace/nn/delays.h"
#include "spiketrace/nn/layers.h"
#include "spiketrace/nn/neurons.h"
#include "spiketrace/nn/regularizers.h"
#include "support/engines.h"
#include "support/errors.h"
#include "support/sketch.h"
#include "support/tier.h"

namespace spiketrace::test {
namespace {

constexpr std::int64_t kTapedInputs = 9;
constexpr std::int64_t kTapedOutputs = 3;

Learner noisy_learner(const Rule& rule, bool has_delays = false) {
  const Random random(1);
  const nn::LinearOptions strong{.weight_scale = 3};
  std::shared_ptr<Module> first = std::make_shared<nn::Linear>(kTapedInputs, 11, random, strong);
  if (has_delays) {
    first = std::make_shared<nn::DelayedLinear>(kTapedInputs, 11, random,
                                                nn::DelayedLinearOptions{strong, 4});
  }
  nn::Sequential model({first, std::make_shared<nn::AdaptiveLif>(11, random.fork(1)),
                        std::make_shared<nn::Dropout>(0.3),
                        std::make_shared<nn::LeakyReadout>(11, kTapedOutputs, random.fork(2))});
  return {model, {"batch", kTapedInputs}, {}, {rule, DType::float64, 8}};
}

struct Piece {
  Piece(Random& random, std::int64_t steps)
      : x(random_spikes(random, {steps, 3, kTapedInputs}, 0.4)),
        g(random.normal({steps, 3, kTapedOutputs}, 1)) {}

  Tensor x, g;
};

void expect_same_grads(const Result& found, const Result& expected) {
  ASSERT_EQ(found.grads.size(), expected.grads.size());
  for (const auto& [path, values] : expected.grads)
    EXPECT_LT(relative_error(found.grads.at(path), values), 1e-11) << path;
}

class TapeUnder : public testing::TestWithParam<int> {
 protected:
  static Learner learner() {
    const std::vector<Rule> rules{{"bptt"},   {"d_rtrl"}, {"d_rtrl", 4},      {"pp_prop"},
                                  {"e_prop"}, {"uoro"},   {"ostl_recurrent"}, {"dni", 2}};
    return noisy_learner(rules[GetParam() % rules.size()], GetParam() >= std::ssize(rules));
  }
};

TEST_P(TapeUnder, GivesTheOutputsAndGradientOfOneCall) {
  ONE_IN_QUICK_TIER(3);
  Random random;
  const Piece piece(random, 21);
  const Result expected = learner().backward(piece.x.view(), piece.g);
  Learner halves = learner();
  const Result forward = halves.forward(piece.x.view());
  halves.run(Piece(random, 5).x.view());
  EXPECT_EQ(forward.outputs.to_doubles(), expected.outputs.to_doubles());
  for (int again = 0; again < 2; ++again)
    expect_same_grads(halves.backward(*forward.tape, piece.g), expected);
}

TEST_P(TapeUnder, FollowsAStreamWhoseBackwardsComeLateOrNever) {
  ONE_IN_QUICK_TIER(3);
  Random random;
  Learner whole = learner();
  Learner halves = learner();
  std::vector<Piece> pieces;
  std::vector<Result> expected;
  for (const std::int64_t steps : {3, 12, 1, 9, 4}) {
    const Piece& piece = pieces.emplace_back(random, steps);
    expected.push_back(whole.backward(piece.x.view(), piece.g, {.carry = true}));
  }
  const auto forward = [&](int k) {
    return halves.forward(pieces[k].x.view(), {.carry = true}).tape;
  };
  const auto check = [&](int k, const std::shared_ptr<const Tape>& tape) {
    expect_same_grads(halves.backward(*tape, pieces[k].g), expected[k]);
  };
  check(0, forward(0));
  const std::shared_ptr<const Tape> late = forward(1);
  check(2, forward(2));
  check(1, late);
  forward(3);
  Learner restored(halves.snapshot());
  check(4, forward(4));
  expect_same_grads(restored.backward(pieces[4].x.view(), pieces[4].g, {.carry = true}),
                    expected[4]);
}

INSTANTIATE_TEST_SUITE_P(Rules, TapeUnder, testing::Range(0, 11));

void expect_halves_agree(Module& model, std::int64_t inputs, Random& random) {
  const Tensor x = random_spikes(random, {11, 2, inputs}, 0.4);
  for (const Rule& rule : deterministic_rules(3)) {
    if (random.below(4) != 0 || LearningRule(rule).follows_modulator()) continue;
    SCOPED_TRACE(to_string(rule));
    const auto learner = [&] {
      return Learner(model, {"batch", inputs}, {}, {rule, DType::float64, 6});
    };
    Learner halves = learner();
    const Result forward = halves.forward(x.view());
    const Tensor g = random.normal(forward.outputs.dims(), 1);
    expect_same_grads(halves.backward(*forward.tape, g), learner().backward(x.view(), g));
  }
}

class TapeOfModel : public testing::TestWithParam<int> {};

TEST_P(TapeOfModel, GivesTheGradientOfOneCall) {
  ONE_IN_QUICK_TIER(6);
  Random random(GetParam());
  const std::vector<std::string> names = operator_names();
  expect_halves_agree(*random_model(GetParam(), 7, 3), 7, random);
  expect_halves_agree(*operator_model(names[GetParam() % names.size()]), kOperatorInputs, random);
}

INSTANTIATE_TEST_SUITE_P(, TapeOfModel, testing::Range(0, 24));

TEST(Tapes, GiveTheInputsGradient) {
  Sketch model;
  const Param w = model.param("w", {kTapedInputs, kTapedOutputs});
  const State v = model.state("v", {kTapedOutputs});
  model.body = [&](const Value& x) {
    v.set(tanh(0.8 * v.value() + matmul(x, w)));
    return v.value();
  };
  Learner learner(model, {"batch", kTapedInputs}, {}, {{"bptt"}, DType::float64});
  Random random;
  const Piece piece(random, 6);
  const Result forward = learner.forward(piece.x.view(), {}, {.input_grads = true});
  const std::vector<double> found =
      learner.backward(*forward.tape, piece.g).input_grads.to_doubles();
  const auto loss_with = [&](std::size_t k, double nudge) {
    std::vector<double> x = piece.x.to_doubles();
    x[k] += nudge;
    const std::vector<double> y = learner.run(reals(piece.x.dims(), x).view()).outputs.to_doubles();
    return std::inner_product(y.begin(), y.end(), piece.g.values<double>().begin(), 0.0);
  };
  for (std::size_t k = 0; k < found.size(); k += 7)
    EXPECT_NEAR(found[k], (loss_with(k, 1e-6) - loss_with(k, -1e-6)) / 2e-6, 1e-7);
}

TEST(Tapes, RefuseWhatWouldGiveAWrongGradient) {
  Random random;
  const Piece piece(random, 5);
  Learner learner = noisy_learner({"d_rtrl"});
  const Result forward = learner.forward(piece.x.view(), {.carry = true});
  const auto backward = [&] { learner.backward(*forward.tape, piece.g); };
  EXPECT_THAT([&] { noisy_learner({"d_rtrl"}).backward(*forward.tape, piece.g); },
              Refuses<ValueError>("another learner's"));
  EXPECT_THAT([&] { learner.backward(*forward.tape, piece.x); },
              Refuses<ValueError>("has shape [5, 3, 9]", "[5, 3, 3]"));
  backward();
  EXPECT_THAT(backward, Refuses<ValueError>("already advanced", "call backward once"));
  learner.set_parameters(learner.parameters());
  EXPECT_THAT(backward, Refuses<ValueError>("parameters have changed", "before any update"));
}

}  // namespace
}  // namespace spiketrace::test
