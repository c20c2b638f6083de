#include "learn/updater.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/fail.h"
#include "base/text.h"
#include "compiler/block_task.h"
#include "compiler/driver.h"

namespace spiketrace {
namespace {

const std::string kSavedOptimizer = "optimizer.";
const std::string kMomentPrefix = "moment";
const std::string kSquaredNorm = "squared_norm";
const std::string kGradientScale = "gradient_scale";
const std::string kRate = "rate";
/// What undoes the bias of Adam's two moments towards their start at zero.
const std::string kMeanCorrection = "mean_correction";
const std::string kDeviationCorrection = "deviation_correction";

const Optimizer& checked(const Optimizer& settings) {
  const std::vector<std::string> names{"sgd", "adam", "adamw"};
  if (std::ranges::count(names, settings.name) == 0) {
    fail("unknown optimizer '{}'; {}", settings.name, suggest(settings.name, names));
  }
  const auto require = [](bool holds, const char* name, double value, const char* wanted) {
    if (!holds || !std::isfinite(value))
      fail("the optimizer's {} is {}; give {}", name, value, wanted);
  };
  for (const auto& [name, value] : {std::pair{"momentum", settings.momentum},
                                    {"gradient_leak", settings.gradient_leak},
                                    {"beta1", settings.beta1},
                                    {"beta2", settings.beta2}}) {
    require(value >= 0 && value < 1, name, value, "a number from 0 up to, but not including, 1");
  }
  require(settings.learning_rate >= 0, "learning_rate", settings.learning_rate, "0 or more");
  require(settings.weight_decay >= 0, "weight_decay", settings.weight_decay, "0 or more");
  require(settings.epsilon >= 1e-30, "epsilon", settings.epsilon,
          "a positive number, such as 1e-8");
  require(settings.clip_norm.value_or(1) > 0, "clip_norm", settings.clip_norm.value_or(1),
          "a positive number");
  require(settings.update_every.value_or(1) > 0, "update_every", settings.update_every.value_or(1),
          "1 or more steps");
  require(settings.name == "sgd" || settings.momentum == 0, "momentum", settings.momentum,
          "it only to sgd; adam has beta1");
  return settings;
}

Expr gradient_of(Graph& graph, const StepParameter& parameter) {
  return port(graph, ports::kGradientPrefix + parameter.path, Rate::shared,
              element_count(parameter.dims));
}

BlockGraph norm_graph(const Step& step, double scale) {
  BlockGraph block;
  Expr sum = literal(block.graph, 0, 1);
  for (const StepParameter& parameter : step.parameters) {
    const Expr g = scale * gradient_of(block.graph, parameter);
    sum = sum + fold(Opcode::add, g * g, {{g->width}, {0}}, 1);
  }
  block.outputs.push_back({kSquaredNorm, sum.id});
  return block;
}

/// Every node is elementwise on ports, so each parameter's update is one kernel, and safe in place.
BlockGraph update_graph(const Step& step, const Optimizer& settings) {
  BlockGraph block;
  const auto number = [&](const std::string& name) {
    return port(block.graph, name, Rate::shared, 1);
  };
  for (const StepParameter& parameter : step.parameters) {
    const Expr gathered = gradient_of(block.graph, parameter);
    const auto array = [&](const std::string& name) {
      return port(block.graph, name, Rate::shared, gathered->width);
    };
    const auto assign = [&](Expr target, Expr value) {
      block.outputs.push_back({target->name, value.id});
      return value;
    };
    const Expr weight = array(ports::parameter(parameter.path));
    const Expr mean = array(kMomentPrefix + "1:" + parameter.path);
    const Expr square = array(kMomentPrefix + "2:" + parameter.path);
    const bool decoupled = settings.name == "adamw";
    Expr g = number(kGradientScale) * gathered;
    if (settings.gradient_leak > 0) {
      const Expr accumulated = array(kMomentPrefix + "0:" + parameter.path);
      g = assign(accumulated, settings.gradient_leak * accumulated + g);
    }
    g = g + (decoupled ? 0 : settings.weight_decay) * weight;

    Expr change = g;
    if (settings.name != "sgd") {
      const Expr m = assign(mean, settings.beta1 * mean + (1 - settings.beta1) * g);
      const Expr v = assign(square, settings.beta2 * square + (1 - settings.beta2) * (g * g));
      change = number(kMeanCorrection) * m /
               (settings.epsilon + number(kDeviationCorrection) * elementwise(Opcode::sqrt, {v}));
    } else if (settings.momentum > 0) {
      change = assign(mean, settings.momentum * mean + g);
    }
    assign(weight,
           weight - number(kRate) * (change + (decoupled ? settings.weight_decay : 0) * weight));
    assign(gathered, gathered.like(0));
  }
  return block;
}

}  // namespace

Updater::Updater(const Optimizer& settings, const Step& step, PortSet& parameters, Device& device)
    : settings_(checked(settings)),
      parameters_(parameters),
      gradients_(device, parameters.dtype()),
      moments_(device, parameters.dtype()),
      numbers_(device, parameters.dtype()),
      step_(step),
      norm_(lower(norm_graph(step, 1), parameters.dtype()), device),
      update_(lower(update_graph(step, settings), parameters.dtype()), device) {
  for (const Buffer& buffer : update_.program().buffers) {
    if (buffer.port.starts_with(ports::kGradientPrefix))
      gradients_.obtain(buffer.port, buffer.format);
    if (buffer.port.starts_with(kMomentPrefix)) moments_.obtain(buffer.port, buffer.format);
  }
}

void Updater::continue_from(const Updater& earlier) {
  NamedTensors saved;
  earlier.save(saved);
  restore_known(saved);
}

void Updater::restore_known(NamedTensors arrays) {
  for (const PortSet* set : {&moments_, &gradients_}) {
    for (const auto& [name, array] : set->arrays())
      arrays.try_emplace(kSavedOptimizer + name, set->dtype(), Dims{array->shape().format.width});
  }
  restore(arrays);
}

bool Updater::is_plain_descent() const {
  return settings_.name == "sgd" && settings_.momentum == 0 && settings_.weight_decay == 0 &&
         settings_.gradient_leak == 0 && !settings_.clip_norm && steps_gathered_ == 0;
}

void Updater::gather(std::int64_t steps, double weight) {
  steps_gathered_ += steps;
  weight_gathered_ += weight;
}

void Updater::join(const SumAcross& sum_across) {
  std::vector<double> all{weight_gathered_};
  for (const auto& [name, array] : gradients_.arrays()) {
    const std::vector<double> values =
        gradients_.download(name, {array->shape().format.width}).to_doubles();
    all.insert(all.end(), values.begin(), values.end());
  }
  sum_across(all);
  weight_gathered_ = all[0];
  for (const double* next = &all[0] + 1; const auto& [name, array] : gradients_.arrays()) {
    const std::int64_t width = array->shape().format.width;
    gradients_.upload(name, {std::exchange(next, next + width), DType::float64, {width}, {1}});
  }
}

void Updater::discard() {
  for (const auto& [name, array] : gradients_.arrays()) array->clear();
  steps_gathered_ = 0;
  weight_gathered_ = 0;
}

double Updater::gradient_norm() {
  const auto norm_by = [&](LoadedProgram& program) {
    program.run({}, [&](const Buffer& port) -> Array& {
      return port.port == kSquaredNorm ? numbers_.obtain(port.port, port.format)
                                       : gradients_.at(port.port);
    });
    return std::sqrt(numbers_.download(kSquaredNorm, {}).to_doubles()[0]);
  };
  const double norm = norm_by(norm_);
  if (!std::isinf(norm) || !settings_.clip_norm) return norm;
  // Perhaps only the squares overflowed, and then clipping can still tame the gradient.
  constexpr double kShrink = 0x1p-80;
  LoadedProgram shrunk(lower(norm_graph(step_, kShrink), numbers_.dtype()), numbers_.device());
  return norm_by(shrunk) / kShrink;
}

void Updater::update(Reduction reduction, double rate_scale) {
  steps_gathered_ = 0;
  const double weight = std::exchange(weight_gathered_, 0);
  if (weight == 0) return;
  double scale = reduction == Reduction::mean ? 1 / std::max(weight, 1.0) : 1;
  const double norm = scale * gradient_norm();
  if (!std::isfinite(norm)) {
    discard();
    fail<DivergenceError>(
        "the gradient's norm is {}, so the parameters were not updated. Lower the learning "
        "rate, or scale the inputs or initial weights down",
        std::isnan(norm) ? "NaN" : "infinite");
  }
  if (settings_.clip_norm && norm > *settings_.clip_norm) scale *= *settings_.clip_norm / norm;

  const auto count = static_cast<double>(++updates_);
  numbers_.set_number(kGradientScale, scale);
  numbers_.set_number(kRate, rate_scale * settings_.learning_rate);
  numbers_.set_number(kMeanCorrection, 1 / (1 - std::pow(settings_.beta1, count)));
  numbers_.set_number(kDeviationCorrection, 1 / std::sqrt(1 - std::pow(settings_.beta2, count)));
  update_.run({}, [&](const Buffer& port) -> Array& {
    for (const PortSet* set : {&gradients_, &moments_, &numbers_}) {
      if (set->contains(port.port)) return set->at(port.port);
    }
    return parameters_.at(port.port);
  });
}

void Updater::save(NamedTensors& arrays) const {
  arrays[kSavedOptimizer + "counts"] = Tensor::from<double>(
      {3}, {static_cast<double>(updates_), static_cast<double>(steps_gathered_), weight_gathered_});
  for (const PortSet* set : {&moments_, &gradients_}) {
    if (set == &gradients_ && weight_gathered_ == 0) continue;
    for (const auto& [name, array] : set->arrays()) {
      arrays[kSavedOptimizer + name] = set->download(name, {array->shape().format.width});
    }
  }
}

void Updater::restore(const NamedTensors& arrays) {
  const auto saved = [&](const std::string& name, std::int64_t size) {
    const auto found = arrays.find(kSavedOptimizer + name);
    if (found == arrays.end() || found->second.size() != size ||
        !is_finite({found->second, DType::float64})) {
      fail("the saved optimizer lacks '{}' with {} finite entries; use another copy", name, size);
    }
    return found->second;
  };
  const std::vector<double> counts = saved("counts", 3).to_doubles();
  if (std::ranges::any_of(counts, [](double n) { return n < 0 || n > 0x1p53; })) {
    fail("the saved optimizer has a count out of range; use another copy");
  }
  updates_ = static_cast<std::int64_t>(counts[0]);
  steps_gathered_ = static_cast<std::int64_t>(counts[1]);
  weight_gathered_ = counts[2];
  for (PortSet* set : {&moments_, &gradients_}) {
    if (set == &gradients_ && weight_gathered_ == 0) continue;
    for (const auto& [name, array] : set->arrays())
      set->upload(name, saved(name, array->shape().format.width));
  }
}

}  // namespace spiketrace
