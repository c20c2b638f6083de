// The CPU's own kernels for convolution and pooling, on random shapes.

#include <gmock/gmock.h>

#include "learn/agreement.h"
#include "spiketrace/graph/operators.h"
#include "spiketrace/nn/losses.h"
#include "support/engines.h"
#include "support/sketch.h"
#include "support/tier.h"

namespace spiketrace::test {
namespace {

/// Two convolutions, each with neurons, and between them a pooling that is written with slices.
struct WindowedCase {
  explicit WindowedCase(int seed) : model(seed), random(seed) {
    const auto pick = [&](std::int64_t least, std::int64_t most) {
      return least + static_cast<std::int64_t>(random.below(most - least + 1));
    };
    const std::int64_t channels = seed % 4 == 0 ? 33 : pick(1, 3);
    const std::int64_t hidden = pick(1, 45);
    const ConvOptions options{{pick(1, 2), 1}, {pick(0, 2), pick(0, 1)}, {1, pick(1, 2)}};
    const std::int64_t width = pick(2, 3);
    const std::int64_t stride = pick(1, 3);
    const Dims image{pick(5, 7), pick(10, 12), channels};
    inputs = element_count(image);
    has_pairs_apart = width == 2 && stride > 1;
    const Param first = model.param("first", {pick(2, 3), 2, channels, hidden});
    const Param second = model.param("second", {1, 2, hidden, pick(1, 13)});
    const State v = model.state("v", {1});
    model.body = [=](const Value& x) {
      const Value y =
          conv(reshape(x, {x.shape()[0], image[0], image[1], channels}), first, options);
      const std::int64_t span = y.dims()[1] - width + 1;
      Value pooled = slice(y, 2, 0, span, stride);
      for (std::int64_t k = 1; k < width; ++k)
        pooled = maximum(slice(y, 2, k, k + span, stride), pooled);
      const Value z = spike(pooled + 0.1 * reshape(v.value(), {x.shape()[0], 1, 1, 1}) - 0.3);
      v.set(0.5 * v.value() + reshape(mean(tanh(conv(z, second)), {1, 2, 3}), {x.shape()[0], 1}));
      return v.value();
    };
  }

  Learner learner(int threads) {
    return {model,
            {"batch", inputs},
            losses::squared_error,
            {.rule = {"bptt"}, .device = {.threads = threads}}};
  }

  Sketch model;
  Random random;
  std::int64_t inputs = 0;
  bool has_pairs_apart = false;
};

class Windowed : public testing::TestWithParam<int> {};

TEST_P(Windowed, AgreesWithTheOracleAndHasOneAnswer) {
  ONE_IN_QUICK_TIER(4);
  WindowedCase given(GetParam());
  // One step makes the first kernel's gradient in the finish, and more make it early.
  const std::int64_t steps = GetParam() % 3 == 0 ? 1 : 5;
  const Dims dims{steps, 3, given.inputs};
  const Tensor spikes = random_spikes(given.random, dims, 0.2);
  const Tensor targets = given.random.normal({steps, 3, 1}, 1);
  std::vector<double> counts = spikes.to_doubles();
  counts.back() = 3;
  const Tensor numbers = reals(dims, counts);
  EXPECT_THAT(
      given.learner(1).report().passes().back().text,
      testing::AllOf(testing::HasSubstr("outer(patches of"),
                     testing::HasSubstr(given.has_pairs_apart ? "unpool(" : "interleave(")));
  for_each_instruction_set([&] {
    for (const Tensor& x : {spikes, numbers}) {
      expect_agreement(given.model, {"bptt"}, losses::squared_error,
                       {.inputs = x, .targets = targets, .mask = Tensor::full({steps, 3}, 1)},
                       given.random, {}, {steps});
    }
  });

  const Result alone = given.learner(1).grad({spikes.view(), targets.view()});
  EXPECT_TRUE(same_bits(given.learner(3).grad({spikes.view(), targets.view()}).grads, alone.grads));
  // One sample's count of 3 may change the kernel, and must change no bit of the others.
  EXPECT_EQ(given.learner(1).run(numbers.view()).outputs.to_doubles()[0],
            alone.outputs.to_doubles()[0]);
}

/// Of every two neighbours along an axis, the larger, or at a tie the first.
Value pooled_by_pairs(const Value& x, int axis) {
  const std::int64_t size = x.dims()[axis - 1];
  return maximum(slice(x, axis, 1, size, 2), slice(x, axis, 0, size - 1, 2));
}

TEST_P(Windowed, PassesAGradientBackThroughPoolingByPairs) {
  ONE_IN_QUICK_TIER(4);
  const int seed = GetParam();
  Sketch model(seed);
  Random random(seed);
  const std::int64_t channels = std::array{3, 5, 12, 23}[seed % 4];
  const std::int64_t outputs = std::array{2, 7, 12, 33, 70}[seed % 5];
  const Dims image{6 + seed % 2, 7 + seed % 3, channels};
  const Param gain = model.param("gain", {channels});
  const Param kernel = model.param("kernel", {2, 3, channels, outputs});
  const State v = model.state("v", {1});
  model.body = [=](const Value& x) {
    const TracingInt batch = x.shape()[0];
    const Value drive = reshape(x, {batch, image[0], image[1], channels}) * (1 + 0.1 * gain);
    const Value z = spike(drive + 0.1 * reshape(v.value(), {batch, 1, 1, 1}) - 0.5);
    const Value y = conv(z, kernel, {.padding = {seed % 2}});
    const Value pooled = pooled_by_pairs(pooled_by_pairs(y, 2), 1);
    v.set(0.5 * v.value() + reshape(mean(tanh(pooled), {1, 2, 3}), {batch, 1}));
    return v.value();
  };
  const std::int64_t inputs = element_count(image);
  const Learner learner(model, {"batch", inputs}, losses::squared_error, {.rule = {"bptt"}});
  EXPECT_THAT(learner.report().passes().back().text, testing::HasSubstr("patch_back("));
  // Few spikes leave patches empty, and so make ties. Many put several at each place.
  const Tensor x = random_spikes(random, {4, 2, inputs}, seed % 3 == 0 ? 0.01 : 0.6);
  const Tensor targets = random.normal({4, 2, 1}, 1);
  for_each_instruction_set([&] {
    expect_agreement(model, {"bptt"}, losses::squared_error,
                     {.inputs = x, .targets = targets, .mask = Tensor::full({4, 2}, 1)}, random, {},
                     {4});
  });
}

INSTANTIATE_TEST_SUITE_P(, Windowed, testing::Range(0, 16));

}  // namespace
}  // namespace spiketrace::test
