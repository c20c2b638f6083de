// A program of its own, since it replaces operator new.

#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <new>

#include "learn/small_network.h"
#include "support/tier.h"

namespace {

std::atomic<std::int64_t> allocations = 0;

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  ++allocations;
  return std::malloc(size);
}

[[gnu::noinline]] void* operator new(std::size_t size) {
  if (void* const memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

namespace spiketrace::test {
namespace {

class Steps : public SmallNetwork {
 protected:
  static constexpr std::int64_t kWide = 130;

  /// Counts what so many steps allocate, after the first few hundred.
  void expect_none(const Rule& rule, const Optimizer& optimizer, std::int64_t count) {
    SCOPED_TRACE(to_string(rule) + ", " + optimizer.name);
    const std::int64_t at_start = allocations;
    Learner learner = compile({rule}, kWide, 37);
    learner.set_optimizer(optimizer);
    ASSERT_GT(allocations, at_start);
    const Tensor spikes = random_spikes(random, {101, kWide}, 0.05);
    const Tensor classes = Tensor::from<int>({3}, {1, -1, 2});
    TensorView input{nullptr, DType::boolean, {1, kWide}, {kWide, 1}};
    std::optional<TensorView> label = TensorView{nullptr, DType::int32, {1}, {1}};
    const StepOptions options;
    Result result;
    const auto take_steps = [&](std::int64_t steps) {
      for (std::int64_t t = 0; t < steps; ++t) {
        input.data = &spikes.bytes()[t % 101 * kWide];
        label->data = &classes.values<int>()[t / 7 % 3];
        learner.step(input, label, options, result);
      }
    };
    take_steps(400);
    const std::int64_t before = allocations;
    const std::int64_t held = learner.total_execution_trace().peak_bytes;
    take_steps(count);
    EXPECT_EQ(allocations - before, 0);
    EXPECT_EQ(learner.total_execution_trace().peak_bytes, held);
  }
};

TEST_F(Steps, AllocateNothingUnderAnyOptimizerOrWindow) {
  expect_none({"pp_prop"}, {"sgd", 1e-3}, 300);
  expect_none({"e_prop"}, {.clip_norm = 1}, 300);
  expect_none({"d_rtrl", 5}, {"neuron_rms", 1e-4}, 300);
  expect_none({"d_rtrl"}, {.update_every = 40}, 300);
}

TEST_F(Steps, AMillionAllocateNothing) {
  SLOW_TEST();
  expect_none({"d_rtrl"}, {"neuron_rms", 1e-5}, 1'000'000);
}

}  // namespace
}  // namespace spiketrace::test
