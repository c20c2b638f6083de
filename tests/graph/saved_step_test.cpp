#include <cctype>

#include "spiketrace/base/error.h"
#include "spiketrace/graph/sparse.h"
#include "spiketrace/learn/learner.h"
#include "support/errors.h"
#include "support/sketch.h"
#include "support/sparse.h"

namespace spiketrace::test {
namespace {

class SavedStep : public testing::Test {
 protected:
  SavedStep() {
    const Param w = model.param("w", {3, 4});
    const State v = model.state("v", {4}, {.initial = reals({4}, {0, 1, 2, 3})});
    const Connectivity stored = Connectivity::fixed_per_target(
        model.random.normal({4, 2}, 1), random_indices(model.random, {4, 2}, 4), {4, 4});
    const Connectivity generated =
        Connectivity::generated(Distribution::normal, reals({2}, {0, 1}), 0.5, 3, {3, 4});
    const State z = model.state("last", {4}, {.packed = true});
    model.body = [=](const Value& in) {
      z.set(spike(matmul(z.value(), stored) + matmul(in, generated) + random_uniform({4})));
      v.set(v.value() + z.value());
      v.set(constant(reals({4}, {0.1, 0.2, 0.3, 0.4})) * roll(v.value(), 1, -1) +
            matmul(in, w) / in.shape()[0]);
      return minimum(record("z", spike(v.value() - 1)) + max(v.value(), {1}, true), INFINITY);
    };
  }

  Sketch model;
  const Tensor x = model.random.normal({5, 2, 3}, 1);
  const Tensor output_gradient = model.random.normal({5, 2, 4}, 1);
};

TEST_F(SavedStep, ComputesTheSameBits) {
  Learner original(model, {"batch", 3}, {});
  Learner loaded(original.snapshot());
  const Result expected = original.backward(x.view(), output_gradient, {.record = {"z"}});
  const Result actual = loaded.backward(x.view(), output_gradient, {.record = {"z"}});
  EXPECT_TRUE(same_bits(actual.outputs, expected.outputs));
  EXPECT_TRUE(same_bits(actual.grads, expected.grads));
  EXPECT_TRUE(same_bits(actual.recorded, expected.recorded));
  EXPECT_EQ(loaded.report().to_str(2), original.report().to_str(2));
}

TEST_F(SavedStep, WithAnyDigitChangedIsRefusedOrRunsSafely) {
  const Snapshot intact = Learner(model, {"batch", 3}, {}).snapshot();
  int refused = 0;
  for (std::size_t at = 0; at < intact.text.at("model").size(); ++at) {
    Snapshot damaged = intact;
    char& digit = damaged.text.at("model")[at];
    if (std::isdigit(digit) == 0) continue;
    digit = static_cast<char>('0' + (digit - '0' + 1 + model.random.below(9)) % 10);
    try {
      Learner(damaged).backward(x.view(), output_gradient);
    } catch (const ValueError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 50);
}

TEST_F(SavedStep, OfALaterVersionAsksForAnUpgrade) {
  Snapshot later = Learner(model, {"batch", 3}, {}).snapshot();
  later.text["model"] = R"({"version": 99})";
  EXPECT_THAT([&] { Learner{later}; }, Refuses<ValueError>("version 99", "upgrade"));
}

}  // namespace
}  // namespace spiketrace::test
