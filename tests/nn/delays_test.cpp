#include "spiketrace/nn/delays.h"

#include <gmock/gmock.h>

#include "spiketrace/learn/learner.h"
#include "spiketrace/nn/losses.h"
#include "spiketrace/nn/synapses.h"
#include "support/engines.h"
#include "support/errors.h"
#include "support/sketch.h"

namespace spiketrace::test {
namespace {

struct Case {
  explicit Case(Random& random)
      : inputs(1 + random.below(40)),
        outputs(1 + random.below(70)),
        longest(1 + random.below(12)),
        steps(1 + random.below(45)),
        is_per_source(random.below(3) == 0),
        x(random_spikes(random, {steps, 3, inputs}, random.below(2) == 0 ? 0.05 : 0.6)),
        targets(random.normal({steps, 3, outputs}, 1)) {}

  std::int64_t inputs, outputs, longest, steps;
  bool is_per_source;
  Tensor x, targets;
};

/// A gain, then delays, then leaky units. Its plain form weighs every step of a History.
Learner compile(const Case& given, bool is_plain, const CompileOptions& options) {
  Sketch model;
  const Param gain = model.param("gain", {given.inputs});
  const State v = model.state("v", {given.outputs});
  const auto layer = std::make_shared<nn::DelayedLinear>(
      given.inputs, given.outputs, Random(1),
      nn::DelayedLinearOptions{{.bias = false},
                               given.longest,
                               given.is_per_source ? nn::DelayPer::source : nn::DelayPer::synapse});
  std::function<Value(const Value&)> delayed = [&](const Value& x) { return (*layer)(x); };
  if (is_plain) {
    std::map<std::string, Param> own;
    for (const auto& [name, member] : layer->members()) {
      if (const Param* param = std::get_if<Param>(&member))
        own.emplace(name, model.add("layer." + name, *param));
    }
    const auto history = model.add(
        "history", std::make_shared<nn::History>(given.inputs, given.longest, nn::Signal::numbers));
    delayed = [own, history, &given](const Value& x) {
      const Value delay = reshape(own.at("delay"), {given.inputs, -1});
      std::vector<Operand> taps;
      for (std::int64_t age = 0; age <= given.longest; ++age)
        taps.emplace_back(own.at("weight") * relu(1 - abs(delay - static_cast<double>(age))));
      return matmul(reshape((*history)(x), {x.shape()[0], -1}), concatenate(taps, 0));
    };
  } else {
    model.add("layer", layer);
  }
  model.body = [&](const Value& x) {
    v.set(0.8 * v.value() + delayed(x * gain) - 0.1 * tanh(v.value()));
    return v.value();
  };
  return {model, {"batch", given.inputs}, losses::squared_error, options};
}

TEST(Delays, GiveThePlainFormsOutputsAndGradients) {
  Random random;
  for (int round = 0; round < 6; ++round) {
    const Case given(random);
    const Batch batch{given.x.view(), given.targets.view()};
    const Result exact = compile(given, true, {{"bptt"}, DType::float64}).grad(batch);
    const std::int64_t window = 1 + random.below(9);
    const std::int64_t block = window * (1 + random.below(4));
    for_each_instruction_set([&] {
      const Result whole = compile(given, false, {{"bptt"}, DType::float64}).grad(batch);
      const Result online =
          compile(given, false, {{"d_rtrl", window}, DType::float32, block}).grad(batch);
      EXPECT_LT(relative_error(whole.outputs, exact.outputs), 1e-12);
      EXPECT_LT(relative_error(online.outputs, exact.outputs), 1e-4);
      for (const auto& [path, expected] : exact.grads) {
        EXPECT_LT(relative_error(whole.grads.at(path), expected), 1e-11) << path;
        if (path == "gain") continue;  // Its credit through the delays is approximate.
        EXPECT_LT(relative_error(online.grads.at(path), expected), 1e-3) << path;
      }
    });
  }
}

TEST(Delays, SingleStepsAddUpToTheSequence) {
  Random random(2);
  for (int round = 0; round < 4; ++round) {
    const Case given(random);
    Learner learner = compile(given, false, {{"d_rtrl"}, DType::float64});
    const Result whole = learner.grad({given.x.view(), given.targets.view()});
    Tensor sum = Tensor::full(whole.grads.at("layer.delay").dims(), 0);
    for (std::int64_t t = 0; t < given.steps; ++t) {
      const Result one = learner.step(at_step(given.x, t), at_step(given.targets, t).view());
      EXPECT_LT(relative_error(one.outputs, at_step(whole.outputs, t)), 1e-11);
      sum = plus(sum, one.grads.at("layer.delay"));
    }
    std::vector<double> mean = sum.to_doubles();
    for (double& value : mean) value /= given.steps;
    EXPECT_LT(relative_error(reals(sum.dims(), mean), whole.grads.at("layer.delay")), 1e-10);
  }
}

TEST(Delays, SingleStepsReadSpikesAndNumbersAcrossWordsOfHistory) {
  Random random(3);
  for (const std::int64_t longest : {15, 16, 17, 50}) {
    Case given(random);
    given.longest = longest;
    given.is_per_source = false;
    given.x = random_spikes(random, {60, 3, given.inputs}, 0.2);
    given.targets = random.normal({60, 3, given.outputs}, 1);
    const Batch batch{given.x.view(), given.targets.view()};
    // Where the gain is 1, an input is still spikes.
    std::vector<double> gains(given.inputs, 1);
    for (std::int64_t i = 1; i < given.inputs; i += 3) gains[i] = -0.5;
    const auto grad = [&](bool is_plain, const CompileOptions& options) {
      Learner learner = compile(given, is_plain, options);
      learner.set_parameters({{"gain", reals({given.inputs}, gains)}});
      return learner.grad(batch);
    };
    const Result exact = grad(true, {{"bptt"}, DType::float64});
    for_each_instruction_set([&] {
      for (const DType dtype : {DType::float32, DType::float64}) {
        const Result found = grad(false, {{"d_rtrl"}, dtype, 1});
        const double bound = dtype == DType::float32 ? 1e-4 : 1e-11;
        EXPECT_LT(relative_error(found.outputs, exact.outputs), bound);
        for (const char* path : {"layer.weight", "layer.delay"})
          EXPECT_LT(relative_error(found.grads.at(path), exact.grads.at(path)), bound) << path;
      }
    });
  }
}

TEST(Delays, RefuseALongestDelayOutOfRange) {
  EXPECT_THAT([] { nn::DelayedLinear(2, 2, Random(), {.max_delay = 0}); },
              Refuses<ValueError>("max_delay is 0", "from 1 to 65536"));
}

}  // namespace
}  // namespace spiketrace::test
