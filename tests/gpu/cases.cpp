#include "gpu/cases.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "graph/trace.h"
#include "learn/agreement.h"
#include "learn/operator_models.h"
#include "learn/random_models.h"
#include "spiketrace/graph/sparse.h"
#include "spiketrace/nn/layers.h"
#include "spiketrace/nn/losses.h"
#include "spiketrace/nn/neurons.h"
#include "spiketrace/nn/synapses.h"
#include "spiketrace/runtime/devices.h"
#include "support/sparse.h"

namespace spiketrace::test {
namespace {

constexpr int kRandomModels = 10;

// Unoptimised, and once for all sizes, PoCL compiles seven times as fast.
[[maybe_unused]] const int kEnvironment = setenv("SPIKETRACE_GUARD", "1", 0) +
                                          setenv("POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable", 0) +
                                          setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);

/// `dims` is steps, samples and inputs.
Problem problem_for(Module& model, const Dims& dims, Random random, double rate = 0.3) {
  const std::int64_t outputs = trace_step(model, {"batch", dims[2]}).output.dims[0];
  return {.inputs = random_spikes(random, dims, rate),
          .targets = random.normal({dims[0], dims[1], outputs}, 1),
          .mask = random_mask(random, {dims[0], dims[1]})};
}

DeviceCase spiking_layer(const Rule& rule, const Dims& dims, std::int64_t neurons, bool recurrent,
                         std::int64_t block) {
  const Random random(2);
  const auto model = std::make_shared<nn::Sequential>(std::vector<std::shared_ptr<Module>>{
      std::make_shared<nn::Linear>(dims[2], neurons, random, nn::LinearOptions{true, 3}),
      std::make_shared<nn::AdaptiveLif>(neurons, random,
                                        nn::AdaptiveLifOptions{{.recurrent = recurrent}}),
      std::make_shared<nn::LeakyReadout>(neurons, 3, random)});
  return {model, rule, problem_for(*model, dims, random), block};
}

/// Noise, each kind of generated matrix both ways round, a long delay and plastic synapses.
DeviceCase simulation() {
  constexpr std::int64_t kSize = 75;
  const auto model = std::make_shared<Sketch>(3);
  const auto generated = [](Distribution kind, const Tensor& numbers) {
    return Connectivity::generated(kind, numbers, 0.2, 7, {kSize, kSize});
  };
  const Connectivity constant = generated(Distribution::constant, Tensor::full({}, 0.125)),
                     uniform = generated(Distribution::uniform, reals({2}, {-0.2, 0.3})),
                     normal = generated(Distribution::normal, reals({2}, {0, 0.2}));
  const Connectivity plastic = Connectivity::fixed_per_source(
      model->random.normal({kSize, 40}, 0.1), random_indices(model->random, {kSize, 40}, kSize),
      {kSize, kSize});
  const Param w = model->param("w", {5, kSize});
  const State v = model->state("v", {kSize}),
              synapses = model->state("synapses", {kSize * 40},
                                      {.initial = plastic.weights(), .trace = false});
  const auto delay = model->add("delay", std::make_shared<nn::Delay>(kSize, 3));
  model->body = [=](const Value& x) {
    const Value z = spike(v.value() - 1), noise = random_uniform({kSize}) < 0.1;
    v.set(0.8 * v.value() - z + matmul(x, w) + matmul(noise, constant) +
          matmul((*delay)(z), uniform) + matmul(tanh(v.value()), normal) +
          matmul(z, normal.transposed()) + matmul(z, plastic, synapses.value()) +
          matmul(noise, plastic.with_weights(Tensor::full({}, -0.05))));
    const Value strengthened =
        update_on_pre(plastic, synapses.value(), z, 0.01 * v.value(), {-0.1, 0.1});
    synapses.set(update_on_post(plastic, strengthened, -0.01 * v.value(), noise));
    return v.value();
  };
  return {model, {"d_rtrl", 2}, problem_for(*model, {9, 2, 5}, Random(3)), 6, 48, false};
}

DeviceCase numbered_case(const std::shared_ptr<Module>& model, std::int64_t inputs,
                         std::size_t number) {
  const std::vector<std::optional<int>> group_sizes{std::nullopt, 1, 7, 32, 100};
  const std::vector<Rule> rules = deterministic_rules(2);
  // Blocks of 4 have a first, a middle and a last, and each of those has its own program.
  DeviceCase made{model, rules[number % rules.size()],
                  problem_for(*model, {9, 3, inputs}, Random(number)), number % 3 == 0 ? 4 : 6,
                  group_sizes[number % group_sizes.size()]};
  if (number % 4 == 1) made.problem.inputs = plus(made.problem.inputs, made.problem.inputs);
  return made;
}

}  // namespace

Learner DeviceCase::compile(const std::string& device, DType dtype) const {
  return {*model,
          {"batch", problem.inputs.dims()[2]},
          losses::squared_error,
          {rule, dtype, block, {device, device == "cpu" ? std::nullopt : group_size, true}}};
}

Result DeviceCase::grad(Learner& learner) const {
  return learner.grad({problem.inputs.view(), problem.targets, problem.mask, true});
}

std::vector<std::string> device_case_names() {
  std::vector<std::string> names = operator_names();
  for (int seed = 0; seed < kRandomModels; ++seed) names.push_back("random" + std::to_string(seed));
  names.insert(names.end(), {"long", "wide", "many_inputs", "uoro", "simulation"});
  return names;
}

DeviceCase device_case(const std::string& name) {
  if (name == "long") return spiking_layer({"d_rtrl"}, {150, 2, 70}, 37, true, 70);
  if (name == "wide") return spiking_layer({"d_rtrl", 2}, {6, 2, 3}, 17001, false, 4);
  if (name == "many_inputs") return spiking_layer({"pp_prop"}, {5, 2, 4500}, 130, true, 5);
  if (name == "simulation") return simulation();
  if (name == "uoro") {
    DeviceCase projected = spiking_layer({"uoro"}, {9, 2, 6}, 60, true, 5);
    projected.has_oracle = false;
    return projected;
  }
  const std::vector<std::string> names = device_case_names();
  const std::size_t number = std::ranges::find(names, name) - names.begin();
  if (name.starts_with("random")) return numbered_case(random_model(number, 7, 3), 7, number);
  DeviceCase made = numbered_case(operator_model(name), kOperatorInputs, number);
  if (name == "embedding") made.problem.inputs = {made.problem.inputs, DType::boolean};
  return made;
}

}  // namespace spiketrace::test
