#include "learn/updater.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/dispatch.h"
#include "base/fail.h"
#include "compiler/block_task.h"
#include "compiler/driver.h"

namespace spiketrace {
namespace {

const std::string kSavedOptimizer = "optimizer.";

double scale_for(Reduction reduction, double weight) {
  return reduction == Reduction::mean ? 1 / std::max(weight, 1.0) : 1;
}

}  // namespace

Updater::BoundProgram::BoundProgram(BlockGraph graph, Updater& updater)
    : loaded(lower(std::move(graph), updater.numbers_.dtype()), updater.numbers_.device()) {
  for (const Buffer& buffer : loaded.program().buffers)
    arrays.push_back(buffer.port.empty() ? nullptr : &updater.array_for(buffer));
}

void Updater::BoundProgram::run() {
  const Buffer* const first = loaded.program().buffers.data();
  loaded.run({}, [&](const Buffer& port) -> Array& { return *arrays[&port - first]; });
}

Updater::Programs::Programs(const std::vector<StepParameter>& parameters, Updater& updater)
    : norm(norm_graph(parameters, 1), updater),
      update(update_graph(updater.step_, parameters, updater.settings_), updater) {
  if (!is_neuron_rms(updater.settings_)) return;
  for (const StepParameter& parameter : parameters)
    to_clear.push_back(&updater.gradients_.at(ports::kGradientPrefix + parameter.path));
}

Updater::Updater(const Optimizer& settings, const Step& step, PortSet& parameters, Device& device)
    : settings_(settings),
      parameters_(parameters),
      gradients_(device, parameters.dtype()),
      moments_(device, parameters.dtype()),
      numbers_(device, parameters.dtype()),
      step_(step),
      learns_without_loss_(std::ranges::any_of(step.parameters, &StepParameter::of_rule)) {
  check_optimizer(settings, step);
  for (const StepParameter& parameter : step.parameters) {
    const OwnSettings own(settings, parameter);
    if (own.is_frozen) continue;
    trained_.push_back(parameter);
    if (own.learning_rate || own.weight_decay != settings.weight_decay || own.is_bounded() ||
        parameter.momentum)
      treats_all_alike_ = false;
  }
  programs_without({});  // They make the gradients and the moments.
}

Array& Updater::array_for(const Buffer& port) {
  if (port.port.starts_with(ports::kGradientPrefix))
    return gradients_.obtain(port.port, port.format);
  if (port.port.starts_with(ports::kMomentPrefix)) return moments_.obtain(port.port, port.format);
  if (parameters_.contains(port.port)) return parameters_.at(port.port);
  return numbers_.obtain(port.port, port.format);
}

Updater::Programs* Updater::programs_without(const std::vector<std::string>& paths) {
  if (const auto found = programs_.find(paths); found != programs_.end())
    return found->second.get();
  std::vector<StepParameter> left = trained_;
  std::erase_if(left,
                [&](const StepParameter& p) { return std::ranges::count(paths, p.path) > 0; });
  auto made = left.empty() ? nullptr : std::make_unique<Programs>(left, *this);
  return (programs_[paths] = std::move(made)).get();
}

bool Updater::adopt(const Optimizer& settings) {
  Optimizer at_new_rate = settings_;
  at_new_rate.learning_rate = settings.learning_rate;
  if (settings != at_new_rate) return false;
  check_optimizer(settings, step_);
  settings_ = settings;
  return true;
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
         settings_.gradient_leak == 0 && !settings_.clip_norm && treats_all_alike_ &&
         steps_gathered_ == 0;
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

double Updater::squared_norm(BoundProgram& program) {
  program.run();
  double squares = 0;
  numbers_.at(squared_norm_).read([&](const HostRows& rows) {
    with_real_type(numbers_.dtype(), [&]<class T>(T) { squares = *rows.row<T>(); });
  });
  return squares;
}

void Updater::update(Reduction reduction, double rate_scale) {
  steps_gathered_ = 0;
  const double weight = std::exchange(weight_gathered_, 0);
  if (weight == 0) {
    if (learns_without_loss_) discard();
    return;
  }
  Programs* const programs = programs_without({});
  double norm = programs == nullptr ? 0 : std::sqrt(squared_norm(programs->norm));
  if (std::isinf(norm) && settings_.clip_norm) {
    // Perhaps only the squares overflowed, and then clipping can still tame the gradient.
    constexpr double kShrink = 0x1p-80;
    BoundProgram shrunk(norm_graph(trained_, kShrink), *this);
    norm = std::sqrt(squared_norm(shrunk)) / kShrink;
  }
  if (!std::isfinite(norm)) {
    discard();
    fail<DivergenceError>(
        "the gradient's norm is {}, so the parameters were not updated. Lower the learning "
        "rate, or scale the inputs or initial weights down",
        std::isnan(norm) ? "NaN" : "infinite");
  }
  apply(programs, norm, weight, reduction, rate_scale);
}

std::optional<UpdateNumbers> Updater::update_beside(const std::vector<std::string>& others,
                                                    double squares, double weight,
                                                    Reduction reduction, double rate_scale) {
  Programs* const programs = programs_without(others);
  if (programs != nullptr) squares += squared_norm(programs->norm);
  if (!std::isfinite(squares)) return std::nullopt;
  return apply(programs, std::sqrt(squares), weight, reduction, rate_scale);
}

UpdateNumbers Updater::apply(Programs* programs, double norm, double weight, Reduction reduction,
                             double rate_scale) {
  const double mean_scale = scale_for(reduction, weight);
  UpdateNumbers numbers{.gradient_scale = mean_scale,
                        .rate = rate_scale * settings_.learning_rate,
                        .rate_scale = rate_scale,
                        .statistic_scale = scale_for(Reduction::mean, weight)};
  if (settings_.clip_norm && mean_scale * norm > *settings_.clip_norm)
    numbers.gradient_scale *= *settings_.clip_norm / (mean_scale * norm);
  const auto count = static_cast<double>(++updates_);
  if (settings_.name != "sgd") {
    numbers.mean_correction = 1 / (1 - std::pow(settings_.beta1, count));
    numbers.deviation_correction = 1 / std::sqrt(1 - std::pow(settings_.beta2, count));
  }
  if (programs == nullptr) return numbers;

  const std::array values{numbers.gradient_scale, numbers.rate, numbers.mean_correction,
                          numbers.deviation_correction};
  for (std::size_t k = 0; k < values.size(); ++k) numbers_.set_number(number_ports_[k], values[k]);
  if (!treats_all_alike_) {
    numbers_.set_number(rate_scale_, numbers.rate_scale);
    numbers_.set_number(statistic_scale_, numbers.statistic_scale);
  }
  programs->update.run();
  for (Array* const gradient : programs->to_clear) gradient->clear();
  return numbers;
}

void Updater::save(NamedTensors& arrays) const {
  arrays[kSavedOptimizer + "counts"] = Tensor::from<double>(
      {3}, {static_cast<double>(updates_), static_cast<double>(steps_gathered_), weight_gathered_});
  const bool has_gradient = weight_gathered_ > 0 || (learns_without_loss_ && steps_gathered_ > 0);
  for (const PortSet* set : {&moments_, &gradients_}) {
    if (set == &gradients_ && !has_gradient) continue;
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
    for (const auto& [name, array] : set->arrays()) {
      const bool may_be_absent = set == &gradients_ && weight_gathered_ == 0;
      if (may_be_absent && !arrays.contains(kSavedOptimizer + name)) continue;
      set->upload(name, saved(name, array->shape().format.width));
    }
  }
}

}  // namespace spiketrace
