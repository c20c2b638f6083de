#include "spiketrace/nn/synapses.h"

#include <gmock/gmock.h>

#include "spiketrace/graph/sparse.h"
#include "spiketrace/learn/learner.h"
#include "spiketrace/nn/neurons.h"
#include "support/sketch.h"
#include "support/sparse.h"

namespace spiketrace::test {
namespace {

TEST(Synapses, SpikesAreDelayedSlicedAndJoinedAtAnyBitOffset) {
  Random random;
  for (int round = 0; round < 30; ++round) {
    const std::int64_t size = 2 + random.below(200), delay = random.below(5),
                       cut = 1 + random.below(size - 1);
    const Tensor x = random_spikes(random, {9, 2, size}, 0.5);
    const auto run = [&](nn::Signal signal) {
      Sketch model;
      const auto delayed = model.add("delay", std::make_shared<nn::Delay>(size, delay, signal));
      model.body = [&](const Value& u) {
        return slice((*delayed)(roll(binarize(u), cut, 1)), 1, cut, std::nullopt);
      };
      return Learner(model, {"batch", size}, {}, {.block = 4}).run(x.view()).outputs;
    };
    const Tensor from_bits = run(nn::Signal::spikes);
    EXPECT_TRUE(same_bits(from_bits, run(nn::Signal::numbers)));
    EXPECT_EQ(at_step(from_bits, delay).to_doubles()[0], x.to_doubles()[0]);
  }
}

class PlasticSynapses : public testing::Test {
 protected:
  PlasticSynapses() {
    const State w = model.state("w", {kSize * kEach}, {.initial = matrix.weights()});
    const auto source =
        model.add("source", std::make_shared<nn::Poisson>(kSize, Tensor::full({}, 0.05)));
    model.body = [=, this](const Value& x) {
      const Value spikes = record("z", (*source)(x));
      const Value current = matmul(spikes, matrix, w.value());
      w.set(update_on_post(matrix, update_on_pre(matrix, w.value(), spikes, -0.1 * current), spikes,
                           current > 1, {-1, 1}));
      return current;
    };
  }

  static constexpr std::int64_t kSize = 100, kEach = 1000;
  Sketch model;
  Connectivity matrix = Connectivity::fixed_per_source(
      model.random.normal({kSize, kEach}, 0.1), random_indices(model.random, {kSize, kEach}, kSize),
      {kSize, kSize});
};

TEST_F(PlasticSynapses, KeepNoCopyOfTheirWeightsForEachStep) {
  Learner learner(model, {"batch", 1}, {});
  const Result result = learner.run(EventInput{50, {{}}}, {.record_spikes = {"z"}});
  EXPECT_NEAR(result.spikes.at("z").neurons.size(), 250, 60);
  // The stream's present and next value, and the one row that a sweep works in.
  EXPECT_LT(learner.execution_trace().peak_bytes, 3.5 * kSize * kEach * sizeof(float));
}

TEST_F(PlasticSynapses, GoOnAlikeAfterLoading) {
  Learner learner(model, {"batch", 1}, {});
  const EventInput silence{5, {{}, {}}};
  learner.run(silence, {.carry = true});
  Learner loaded(learner.snapshot());
  EXPECT_TRUE(same_bits(loaded.run(silence, {.carry = true}).outputs,
                        learner.run(silence, {.carry = true}).outputs));
  EXPECT_GT(relative_error(at_step(loaded.state().at("w"), 0), matrix.weights()), 0.01);
}

}  // namespace
}  // namespace spiketrace::test
