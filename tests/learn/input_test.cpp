#include "learn/small_network.h"

namespace spiketrace::test {
namespace {

using Inputs = SmallNetwork;

TEST_F(Inputs, EveryTypeLayoutAndEventListGivesTheSameBits) {
  Learner learner = compile();
  const NamedTensors expected = learner.grad(batch).grads;
  for (const DType dtype : {DType::uint8, DType::int64, DType::float32, DType::float64}) {
    const Tensor batch_first({x.bytes().data(),
                              x.dtype(),
                              {kInputs, kSamples, kSteps},
                              {1, kInputs, kSamples * kInputs}},
                             dtype);
    const TensorView strided{
        batch_first.bytes().data(), dtype, x.dims(), {1, kSteps, kSamples * kSteps}};
    EXPECT_TRUE(same_bits(learner.grad({Tensor(x, dtype).view(), labels}).grads, expected));
    EXPECT_TRUE(same_bits(learner.grad({strided, labels}).grads, expected));
  }
  std::vector<std::vector<Event>> events(kSamples);
  for (int i = 0; i < x.size(); ++i) {
    if (x.values<bool>()[i])
      events[i / kInputs % kSamples].push_back({i / int{kInputs * kSamples}, i % int{kInputs}});
  }
  EXPECT_TRUE(same_bits(
      learner.grad({EventInput{kSteps, {events.begin(), events.end()}}, labels}).grads, expected));
}

TEST_F(Inputs, SparseRealsTakeTheEventPathAndKeepTheirValues) {
  Sketch model;
  const Param w = model.add("w", Param(Tensor::full({100, 5}, 1)));
  model.body = [&](const Value& input) { return matmul(input, w); };
  Learner learner(model, {"batch", 100}, {});
  Tensor counts = Tensor::full({8, 2, 100}, 0, DType::float32);
  counts.values<float>()[3] = 2.5;
  counts.values<float>()[70] = -7;
  EXPECT_EQ(learner.run(counts.view()).outputs.to_doubles()[0], -4.5);
  EXPECT_EQ(learner.execution_trace().events, 2);
  EXPECT_EQ(learner.execution_trace().dense_rows, 0);
  EXPECT_EQ(learner.run(Tensor::full({8, 2, 100}, 0.5).view()).outputs.to_doubles()[0], 50);
  EXPECT_EQ(learner.execution_trace().event_rows, 0);
  EXPECT_EQ(learner.execution_trace().dense_rows, 16);
}

TEST_F(Inputs, TheThreadsChangeNoBit) {
  const Tensor wide = random_spikes(random, {40, 11, 300}, 0.1);
  const Tensor targets = Tensor::full({11}, 1);
  for (const Rule& rule : {Rule{"d_rtrl"}, {"pp_prop", 4}, {"bptt"}}) {
    const auto trained = [&](int threads) {
      Learner learner =
          compile({.rule = rule, .block = 16, .device = {.threads = threads}}, 300, 150);
      learner.set_optimizer({.clip_norm = 0.1});
      learner.train({wide.view(), targets});
      return learner.snapshot().tensors;
    };
    const NamedTensors on_one = trained(1);
    EXPECT_TRUE(same_bits(trained(2), on_one)) << rule.name;
    EXPECT_TRUE(same_bits(trained(8), on_one)) << rule.name;
  }
}

TEST_F(Inputs, AMaskIgnoresItsTargetsAndMeanDividesByItsSum) {
  Learner learner = compile();
  Tensor mask = Tensor::full({kSteps, kSamples}, 0),
         per_step = Tensor::full({kSteps, kSamples}, -1);
  EXPECT_EQ(learner.grad({x.view(), per_step, mask}).loss, 0);
  std::fill_n(mask.values<double>().begin(), 5 * kSamples, 1);
  for (int i = 0; i < 5 * kSamples; ++i)
    per_step.values<double>()[i] = labels.to_doubles()[i % kSamples];
  const Result masked = learner.grad({x.view(), per_step, mask});
  EXPECT_LT(largest_error(masked.grads, learner.grad({steps(x, 0, 5).view(), labels}).grads),
            1e-12);
  EXPECT_NEAR(learner.grad({x.view(), labels, mask}, {.reduction = Reduction::sum}).loss,
              5 * kSamples * masked.loss, 1e-12);
}

TEST_F(Inputs, TargetsThatFitBothReadingsNeedPerStep) {
  Sketch identity;
  const Loss loss = [](const Value& y, const Value& target) {
    return sum(y * reshape(target, {target.shape()[0], -1}), {1});
  };
  Learner learner(identity, {"batch", 2}, loss);
  const Tensor ones = Tensor::full({2, 2, 2}, 1), targets = reals({2, 2}, {1, 2, 3, 4});
  EXPECT_THAT([&] { learner.evaluate({ones.view(), targets}); },
              Refuses<ValueError>("[2, 2]", "per_step"));
  const Tensor first_step = reals({2, 2}, {1, 1, 0, 0});
  EXPECT_EQ(learner.evaluate({ones.view(), targets, first_step, true}).loss, 3);
  EXPECT_EQ(learner.evaluate({ones.view(), targets, first_step, false}).loss, 5);
}

TEST_F(Inputs, AnOutsideGradientTakesTheLossesPlace) {
  Learner learner = compile({{"pp_prop"}, DType::float64, 5});
  learner.set_loss([](const Value& y, const Value& target) { return sum(y * target, {1}); });
  const Tensor slopes = random.normal({kSteps, kSamples, kClasses}, 1);
  EXPECT_LT(largest_error(learner.backward(x.view(), slopes).grads,
                          learner.grad({x.view(), slopes}, {.reduction = Reduction::sum}).grads),
            1e-12);
}

TEST_F(Inputs, MistakesAreNamedAndChangeNothing) {
  Learner learner = compile({.block = 4});
  learner.set_optimizer({.update_every = 4});
  learner.train(batch, {.carry = true});
  const Snapshot before = learner.snapshot();
  const auto training = [&](const Batch& bad) {
    return [&] { learner.train(bad, {.carry = true}); };
  };
  Tensor with_nan(x, DType::float32);
  with_nan.values<float>().back() = NAN;
  EXPECT_THAT(training({with_nan.view(), labels}),
              Refuses<ValueError>("nan at step 11, sample 2, entry 8"));
  EXPECT_THAT(training({at_step(x, 0).view(), labels}),
              Refuses<ValueError>("[3, 9]", "[time, batch]"));
  EXPECT_THAT(training({x.view(), reals({3}, {0, 4, 1})}),
              Refuses<ValueError>("label 4", "sample 1", "from 0 to 3"));
  EXPECT_THAT(training({x.view(), reals({2}, {0, 1})}),
              Refuses<ValueError>("shape [2]", "[12, 3, ...]"));
  EXPECT_THAT(training({x.view(), labels, labels}), Refuses<ValueError>("mask", "[12, 3]"));
  EXPECT_THAT(training({x.view(), labels, Tensor::full({kSteps, kSamples}, -1)}),
              Refuses<ValueError>("mask is -1"));
  EXPECT_TRUE(same_bits(learner.snapshot().tensors, before.tensors));
}

}  // namespace
}  // namespace spiketrace::test
