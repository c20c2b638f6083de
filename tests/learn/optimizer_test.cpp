#include "learn/small_network.h"

namespace spiketrace::test {
namespace {

using Optimizers = SmallNetwork;

/// The published updates, for one weight.
struct PlainOptimizer {
  double update(double weight, double gradient) {
    if (settings.name != "adamw") gradient += settings.weight_decay * weight;
    if (settings.name == "sgd")
      return weight - settings.learning_rate * (mean = settings.momentum * mean + gradient);
    if (settings.name == "adamw") weight *= 1 - settings.learning_rate * settings.weight_decay;
    ++updates;
    mean = std::lerp(gradient, mean, settings.beta1);
    square = std::lerp(gradient * gradient, square, settings.beta2);
    return weight -
           settings.learning_rate * mean / (1 - std::pow(settings.beta1, updates)) /
               (std::sqrt(square / (1 - std::pow(settings.beta2, updates))) + settings.epsilon);
  }

  Optimizer settings;
  double mean = 0, square = 0;
  int updates = 0;
};

TEST_F(Optimizers, FollowTheirFormulas) {
  for (const Optimizer& settings :
       {Optimizer{"sgd", 0.1},
        {.name = "sgd", .momentum = 0.9, .weight_decay = 0.1, .clip_norm = 1},
        {"adam", 0.1},
        {.weight_decay = 0.1},
        {.name = "adamw", .weight_decay = 0.1, .clip_norm = 1}}) {
    Sketch model;
    model.param("a", {1});
    model.param("b", {1});
    Learner learner(model, {"batch", 1}, {}, {.dtype = DType::float64});
    learner.set_optimizer(settings);
    PlainOptimizer plain{settings};
    double expected = learner.parameters().at("a").to_doubles()[0];
    for (int round = 0; round < 8; ++round) {
      const double a = random.normal(), b = random.normal();
      learner.apply({{"a", reals({1}, {a})}, {"b", reals({1}, {b})}});
      expected = plain.update(
          expected, a * std::min(1.0, settings.clip_norm.value_or(INFINITY) / std::hypot(a, b)));
      EXPECT_NEAR(learner.parameters().at("a").to_doubles()[0], expected, 1e-12) << settings.name;
    }
  }
}

TEST_F(Optimizers, UpdateEveryFewStepsHoweverTheStreamIsCut) {
  Learner by_hand = compile(), whole = compile(), stepped = compile();
  by_hand.set_optimizer({"sgd", 0.5});
  for (std::int64_t t = 0; t < kSteps; t += 4)
    by_hand.apply(by_hand.grad({steps(x, t, t + 4).view(), labels}, {.carry = true}).grads);
  for (Learner* learner : {&whole, &stepped})
    learner->set_optimizer({.name = "sgd", .learning_rate = 0.5, .update_every = 4});
  whole.train(batch);
  for (std::int64_t t = 0; t < kSteps; ++t) {
    stepped.step(at_step(x, t), labels);
    if (t == 5) stepped = Learner(stepped.snapshot());
  }
  EXPECT_LT(largest_error(whole.parameters(), by_hand.parameters()), 1e-12);
  EXPECT_LT(largest_error(stepped.parameters(), by_hand.parameters()), 1e-12);
}

TEST_F(Optimizers, ALossThatIsNotFiniteLeavesTheParameters) {
  Learner learner = compile();
  learner.set_optimizer({});
  const NamedTensors before = learner.parameters();
  learner.set_loss([](const Value& y, const Value&) { return sum(log(y - 100), {1}); });
  EXPECT_THAT([&] { learner.train(batch); }, Refuses<DivergenceError>("loss is NaN at step 0"));
  learner.set_loss([](const Value& y, const Value&) { return sum(sqrt(y - detach(y)), {1}); });
  EXPECT_THAT([&] { learner.train(batch); }, Refuses<DivergenceError>("gradient", "not updated"));
  EXPECT_TRUE(same_bits(learner.parameters(), before));
}

TEST_F(Optimizers, PlainDescentOnEachStepEqualsApplyingItsGradient) {
  for (const char* rule : {"pp_prop", "d_rtrl", "bptt"}) {
    Learner by_hand(compile().snapshot(), {}, Rule{rule}), stepped(by_hand.snapshot());
    for (Learner* learner : {&by_hand, &stepped}) {
      learner->set_loss(losses::cross_entropy);
      learner->set_optimizer({"sgd", 0.5});
    }
    for (std::int64_t t = 0; t < kSteps; ++t) {
      by_hand.apply(by_hand.grad({steps(x, t, t + 1).view(), labels}, {.carry = true}).grads);
      stepped.step(at_step(x, t), labels);
    }
    EXPECT_LT(largest_error(stepped.parameters(), by_hand.parameters()), 1e-12) << rule;

    const NamedTensors before = stepped.parameters();
    for (const Loss& loss :
         {Loss([](const Value& y, const Value&) { return sum(log(y - 100), {1}); }),
          Loss([](const Value& y, const Value&) { return sum(sqrt(y - detach(y)), {1}); })}) {
      stepped.set_loss(loss);
      EXPECT_THAT([&] { stepped.step(at_step(x, 0), labels); }, Refuses<DivergenceError>("NaN"));
      EXPECT_TRUE(same_bits(stepped.parameters(), before)) << rule;
    }
  }
}

TEST(PlainDescent, AnInfiniteValueThatIsOnlyRecordedIsNoDivergence) {
  Sketch model;
  const Param w = model.add("w", Param(reals({1, 1}, {1})));
  model.body = [&](const Value& x) {
    record("unbounded", 1 / (x - 1));
    return matmul(x, w);
  };
  const Loss loss = [](const Value& y, const Value&) { return sum(y, {1}); };
  Learner learner(model, {"batch", 1}, loss);
  learner.set_optimizer({"sgd", 0.25});
  const Tensor one = reals({1, 1, 1}, {1});
  learner.train({one.view(), one}, {.record = {"unbounded"}});
  EXPECT_EQ(learner.parameters().at("w").to_doubles()[0], 0.75);
}

TEST(PlainDescent, TakesNothingFromAStepWhoseStateTurnsNan) {
  Sketch model;
  const Param w = model.add("w", Param(reals({1, 1}, {1})));
  State v = model.state("v", {1});
  model.body = [&](const Value& x) {
    v.set(v.value() + sqrt(x));
    return matmul(x + (v.value() > 1), w);
  };
  Learner learner(model, {"batch", 1}, losses::squared_error, {.rule = {"bptt"}});
  learner.set_optimizer({"sgd", 0.25});
  const Tensor x = reals({2, 2, 1}, {1, 1, 1, -1}), y = Tensor::full({2, 2, 1}, 5);
  EXPECT_THAT([&] { learner.train({x.view(), y}); },
              Refuses<DivergenceError>("'v' has turned NaN by step 1, sample 1"));
  EXPECT_EQ(learner.parameters().at("w").to_doubles()[0], 1);
  const Tensor padded = reals({2, 2}, {1, 1, 1, 0});
  EXPECT_GT(learner.train({x.view(), y, padded}).loss, 0);
}

TEST_F(Optimizers, SettingsAreChecked) {
  Learner learner = compile();
  EXPECT_THAT([&] { learner.train(batch); }, Refuses<ValueError>("no optimizer"));
  EXPECT_THAT([&] { learner.set_optimizer({"adan"}); }, Refuses<ValueError>("did you mean 'adam'"));
  EXPECT_THAT([&] { learner.set_optimizer({"sgd", NAN}); },
              Refuses<ValueError>("learning_rate is nan"));
}

TEST(Clipping, TamesAGradientWhoseSquareOverflows) {
  Sketch model;
  model.add("w", Param(Tensor::full({2}, 0)));
  Learner learner(model, {"batch", 1}, {});
  learner.set_optimizer({.name = "sgd", .learning_rate = 1, .clip_norm = 5});
  learner.apply({{"w", reals({2}, {3e30, -4e30})}});
  EXPECT_LT(relative_error(learner.parameters().at("w"), reals({2}, {-3, 4})), 1e-6);
}

}  // namespace
}  // namespace spiketrace::test
