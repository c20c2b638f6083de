#include <sys/resource.h>

#include "learn/small_network.h"

namespace spiketrace::test {
namespace {

using Streaming = SmallNetwork;

TEST_F(Streaming, StepsAddUpToTheWholeSequence) {
  for (const Rule& rule : {Rule{"d_rtrl"}, {"pp_prop"}, {"d_rtrl", 1}}) {
    Learner learner = compile({rule, DType::float64});
    const Result whole = learner.grad(batch);
    NamedTensors sum;
    for (std::int64_t t = 0; t < kSteps; ++t) {
      const Result one = learner.step(at_step(x, t), labels);
      EXPECT_LT(relative_error(one.outputs, at_step(whole.outputs, t)), 1e-12);
      for (const auto& [path, gradient] : one.grads)
        sum[path] = t == 0 ? gradient : plus(sum[path], gradient);
    }
    for (auto& [path, gradient] : sum) {
      for (double& value : gradient.values<double>()) value /= kSteps;
    }
    EXPECT_LT(largest_error(sum, whole.grads), 1e-10) << rule.name;
  }
}

TEST_F(Streaming, ACallWithoutCarryNeitherReadsNorChangesTheStream) {
  Learner learner = compile();
  const NamedTensors fresh = learner.grad(batch).grads;
  EXPECT_TRUE(learner.state().empty());
  learner.grad(batch, {.carry = true});
  const Snapshot before = learner.snapshot();
  EXPECT_TRUE(same_bits(learner.grad(batch).grads, fresh));
  EXPECT_TRUE(same_bits(learner.snapshot().tensors, before.tensors));
}

TEST_F(Streaming, ResetReturnsChosenSamplesToTheStart) {
  Tensor only_second = Tensor::full({kSteps, kSamples}, 0);
  for (std::int64_t t = 0; t < kSteps; ++t) only_second.values<double>()[t * kSamples + 1] = 1;
  const Batch second{x.view(), labels, only_second};
  for (const char* rule : {"d_rtrl", "pp_prop"}) {
    Learner learner = compile({{rule}, DType::float64});
    const NamedTensors fresh = learner.grad(second, {.carry = true}).grads;
    learner.reset({0, 2});
    EXPECT_GT(largest_error(learner.grad(second, {.carry = true}).grads, fresh), 1e-3);
    learner.reset({1});
    EXPECT_LT(largest_error(learner.grad(second, {.carry = true}).grads, fresh), 1e-12);
    EXPECT_THAT([&] { learner.reset({3}); }, Refuses<ValueError>("sample 3", "from 0 to 2"));
  }
}

TEST_F(Streaming, StateIsRecordedReadAndSet) {
  Learner first = compile(), second = compile();
  const Result whole = first.run(x.view(), {.record = {"1.v"}});
  first.run(steps(x, 0, 5).view(), {.carry = true});
  EXPECT_TRUE(same_bits(first.state().at("1.v"), at_step(whole.recorded.at("1.v"), 4)));
  second.set_state(first.state());
  EXPECT_TRUE(same_bits(second.run(steps(x, 5, kSteps).view(), {.carry = true}).outputs,
                        steps(whole.outputs, 5, kSteps)));
  EXPECT_THAT([&] { second.set_state({{"1.w", x}}); }, Refuses<ValueError>("no state '1.w'"));
  EXPECT_THAT([&] { second.step(Tensor::full({5, kInputs}, 0)); },
              Refuses<ValueError>("5 samples", "reset"));
}

TEST_F(Streaming, AStoppedCallLeavesTheLearnerUsable) {
  Learner learner = compile({.block = 4});
  const NamedTensors expected = learner.grad(batch).grads;
  for (int allowed = 0; allowed < 12; ++allowed) {
    const auto stop = [left = allowed]() mutable {
      if (left-- == 0) throw std::runtime_error("stop");
    };
    EXPECT_THAT([&] { learner.grad(batch, {.poll = stop}); }, Refuses<std::runtime_error>("stop"));
    EXPECT_TRUE(same_bits(learner.grad(batch).grads, expected));
  }
}

TEST_F(Streaming, PeakMemoryDoesNotGrowWithTheSteps) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the sanitizer holds on to freed memory";
#endif
  const Tensor one_step = random_spikes(random, {kSamples, 100}, 0.05);
  for (const char* rule : {"d_rtrl", "pp_prop"}) {
    Learner learner = compile({.rule = {rule}, .device = {.threads = 1}}, 100, 64);
    learner.set_optimizer({.learning_rate = 1e-6, .update_every = 500});
    const auto peaks_after = [&](std::int64_t count) {
      const TensorView stream{
          one_step.bytes().data(), DType::boolean, {count, kSamples, 100}, {0, 100, 1}};
      learner.train({stream, labels}, {.keep_outputs = false});
      rusage usage{};
      getrusage(RUSAGE_SELF, &usage);
      return std::pair<double, double>(learner.execution_trace().peak_bytes, usage.ru_maxrss);
    };
    const auto [device, process] = peaks_after(1'000);
    const auto [device_later, process_later] = peaks_after(100'000);
    EXPECT_LT(device_later, 1.05 * device) << rule;
    EXPECT_LT(process_later, 1.05 * process) << rule;
  }
}

}  // namespace
}  // namespace spiketrace::test
