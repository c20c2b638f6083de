#include "gpu/cases.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "gpu/on_gpus.h"
#include "graph/trace.h"
#include "learn/agreement.h"
#include "learn/operator_models.h"
#include "learn/random_models.h"
#include "spiketrace/graph/sparse.h"
#include "spiketrace/nn/delays.h"
#include "spiketrace/nn/layers.h"
#include "spiketrace/nn/losses.h"
#include "spiketrace/nn/neurons.h"
#include "spiketrace/nn/synapses.h"
#include "spiketrace/runtime/devices.h"
#include "support/sparse.h"

namespace spiketrace::test {
namespace {

constexpr int kRandomModels = 10;

// Guard bands would hide a small overrun from a tool that looks for one.
[[maybe_unused]] const int kGuarded =
    std::getenv("SPIKETRACE_TEST_UNGUARDED") != nullptr ? 0 : setenv("SPIKETRACE_GUARD", "1", 0);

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
/// Stored matrices may take the place of those.
DeviceCase simulation(bool has_generated) {
  constexpr std::int64_t kSize = 75;
  const auto model = std::make_shared<Sketch>(3);
  const auto generated = [&](Distribution kind, const Tensor& numbers) {
    if (!has_generated) return random_stored(model->random, kSize, kSize);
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

/// Two recurrent layers of reals, whose sizes are no multiple of a tile's.
DeviceCase dense_layers(const Rule& rule, std::int64_t first, std::int64_t second) {
  constexpr std::int64_t kInputs = 70;
  const auto model = std::make_shared<Sketch>(4);
  const Param in = model->param("in", {kInputs, first}, 0.1);
  const Param recurrent = model->param("recurrent", {first, first}, 0.03);
  const Param out = model->param("out", {first, second}, 0.1);
  const State h = model->state("h", {first});
  model->body = [=](const Value& x) {
    h.set(0.5 * h.value() + tanh(matmul(x, in) + matmul(h.value(), recurrent)));
    return matmul(h.value(), out);
  };
  DeviceCase made{model, rule, problem_for(*model, {5, 35, kInputs}, Random(4)), 3, {}, false};
  made.problem.inputs = model->random.normal(made.problem.inputs.dims(), 1);
  return made;
}

/// Below it is a layer that learns, so that credit goes back through the delays too.
DeviceCase delayed_layer(const Rule& rule, nn::DelayPer per, std::int64_t block) {
  const Random random(5);
  const auto model = std::make_shared<nn::Sequential>(std::vector<std::shared_ptr<Module>>{
      std::make_shared<nn::Linear>(4, 7, random, nn::LinearOptions{true, 3}),
      std::make_shared<nn::Lif>(7, random),
      std::make_shared<nn::DelayedLinear>(7, 19, random,
                                          nn::DelayedLinearOptions{{true, 2}, 6, per}),
      std::make_shared<nn::AdaptiveLif>(19, random),
      std::make_shared<nn::LeakyReadout>(19, 2, random)});
  return {model, rule, problem_for(*model, {13, 3, 4}, random), block, {}, false};
}

DeviceCase delayed_loop(const Rule& rule, nn::DelayPer per) {
  const auto model = std::make_shared<Sketch>(6);
  const Param w = model->param("w", {4, 5});
  const State v = model->state("v", {5});
  const auto back =
      model->add("back", std::make_shared<nn::DelayedLinear>(5, 5, model->random,
                                                             nn::DelayedLinearOptions{{}, 5, per}));
  model->body = [=](const Value& x) {
    v.set(0.7 * v.value() + matmul(x, w) + 0.2 * (*back)(tanh(v.value())));
    return v.value();
  };
  return {model, rule, problem_for(*model, {13, 3, 4}, Random(6)), 8, {}, false};
}

DeviceCase without_oracle(DeviceCase made, const char* tuning = "") {
  made.has_oracle = false;
  made.tuning = tuning;
  return made;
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

const std::map<std::string, DeviceCase (*)()>& named_cases() {
  using nn::DelayPer;
  static const std::map<std::string, DeviceCase (*)()> kCases{
      {"long", [] { return spiking_layer({"d_rtrl"}, {150, 2, 70}, 37, true, 70); }},
      {"wide", [] { return spiking_layer({"d_rtrl", 2}, {6, 2, 3}, 17001, false, 4); }},
      {"many_inputs", [] { return spiking_layer({"pp_prop"}, {5, 2, 4500}, 130, true, 5); }},
      {"simulation", [] { return simulation(true); }},
      {"stored_simulation", [] { return simulation(false); }},
      {"spread",
       [] {
         return without_oracle(spiking_layer({"d_rtrl", 2}, {6, 2, 9}, 70, true, 4), "widest=0");
       }},
      {"small_step_tiles",
       [] {
         return without_oracle(dense_layers({"bptt"}, 19, 3), "tile_above=0,step_tile_above=0");
       }},
      {"uoro", [] { return without_oracle(spiking_layer({"uoro"}, {9, 2, 6}, 60, true, 5)); }},
      // More samples and steps than a segment of events has.
      {"segments",
       [] { return without_oracle(spiking_layer({"d_rtrl"}, {530, 11, 9}, 5, true, 265)); }},
      // Each thread holds several neurons.
      {"held",
       [] { return without_oracle(spiking_layer({"bptt"}, {6, 2, 9}, 101, true, 6), "lanes=32"); }},
      {"off_chip",
       [] {
         return without_oracle(spiking_layer({"bptt"}, {6, 2, 9}, 70, true, 6),
                               "on_chip=0,in_flight=3");
       }},
      {"tiles", [] { return dense_layers({"d_rtrl", 3}, 131, 33); }},
      {"step_tiles", [] { return dense_layers({"bptt"}, 515, 17); }},
      {"tiled_conv",
       [] {
         DeviceCase made = numbered_case(operator_model("conv2d"), kOperatorInputs, 4);
         made.problem.inputs = Random(7).normal(made.problem.inputs.dims(), 1);
         return without_oracle(made, "tile_above=0");
       }},
      {"delays", [] { return delayed_layer({"d_rtrl"}, DelayPer::synapse, 5); }},
      {"delays_in_windows", [] { return delayed_layer({"d_rtrl", 4}, DelayPer::synapse, 8); }},
      {"delays_by_source", [] { return delayed_layer({"d_rtrl", 4}, DelayPer::source, 8); }},
      {"delays_under_bptt", [] { return delayed_layer({"bptt"}, DelayPer::synapse, 13); }},
      {"delays_in_a_loop", [] { return delayed_loop({"bptt"}, DelayPer::synapse); }},
      {"delays_in_a_loop_by_source", [] { return delayed_loop({"d_rtrl", 4}, DelayPer::source); }}};
  return kCases;
}

}  // namespace

Learner DeviceCase::compile(const std::string& device, DType dtype) const {
  std::optional<ScopedVariable> tuned;
  if (!tuning.empty()) tuned.emplace("SPIKETRACE_GPU_TUNING", tuning.c_str());
  return {*model,
          {"batch", problem.inputs.dims()[2]},
          losses::squared_error,
          {rule, dtype, block, {device, device == "cpu" ? std::nullopt : group_size, true}}};
}

Result DeviceCase::grad(Learner& learner) const {
  return learner.grad({problem.inputs.view(), problem.targets, problem.mask, true});
}

void DeviceCase::expect_like_cpu(const std::string& device, DType dtype) const {
  const double tolerance = dtype == DType::float64 ? 1e-11 : 1e-5;
  Learner on_cpu = compile("cpu", dtype);
  Learner on_gpu = compile(device, dtype);
  const Result expected = grad(on_cpu);
  const Result result = grad(on_gpu);
  EXPECT_LT(relative_error(result.outputs, expected.outputs), tolerance);
  for (const auto& [path, gradient] : expected.grads)
    EXPECT_LT(relative_error(result.grads.at(path), gradient), 100 * tolerance) << path;
}

std::vector<std::string> device_case_names() {
  std::vector<std::string> names = operator_names();
  for (int seed = 0; seed < kRandomModels; ++seed) names.push_back("random" + std::to_string(seed));
  for (const auto& [name, make] : named_cases()) names.push_back(name);
  return names;
}

DeviceCase device_case(const std::string& name) {
  if (named_cases().contains(name)) return named_cases().at(name)();
  const std::vector<std::string> names = device_case_names();
  const std::size_t number = std::ranges::find(names, name) - names.begin();
  if (name.starts_with("random")) return numbered_case(random_model(number, 7, 3), 7, number);
  DeviceCase made = numbered_case(operator_model(name), kOperatorInputs, number);
  if (name == "embedding") made.problem.inputs = {made.problem.inputs, DType::boolean};
  return made;
}

}  // namespace spiketrace::test
