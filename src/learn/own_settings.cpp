#include "learn/own_settings.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/fail.h"
#include "base/text.h"
#include "learn/update_graph.h"

namespace spiketrace {
namespace {

bool matches(const std::string& pattern, const std::string& path) {
  const auto fits = [&](const std::string& wanted) {
    return ::fnmatch(wanted.c_str(), path.c_str(), FNM_NOESCAPE) == 0;
  };
  return pattern == path || fits(pattern) || fits(pattern + ".*");
}

void require(bool holds, std::string_view name, double value, const char* wanted) {
  if (!holds || !std::isfinite(value))
    fail("the optimizer's {} is {}; give {}", name, value, wanted);
}

void check_shared_settings(const Optimizer& settings) {
  const std::vector<std::string> names{"sgd", "adam", "adamw", "neuron_rms"};
  if (std::ranges::count(names, settings.name) == 0) {
    fail("unknown optimizer '{}'; {}", settings.name, suggest(settings.name, names));
  }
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
  require(!is_neuron_rms(settings) || settings.beta1 == Optimizer().beta1, "beta1", settings.beta1,
          "it to adam or adamw, since neuron_rms keeps no mean");
  require(!is_neuron_rms(settings) || settings.gradient_leak == 0, "gradient_leak",
          settings.gradient_leak, "it to sgd, adam or adamw, since neuron_rms keeps no gradient");
}

void check_entry(const ParameterSettings& entry, const Step& step) {
  constexpr std::size_t kLongestPattern = 256;
  if (entry.match.size() > kLongestPattern)
    fail("the pattern '{:.20}...' has more than {} bytes; shorten it", entry.match,
         kLongestPattern);
  std::vector<std::string> paths;
  for (const StepParameter& parameter : step.parameters) paths.push_back(parameter.path);
  if (std::ranges::none_of(paths, std::bind_front(matches, entry.match)))
    fail("'{}' matches no parameter; {}", entry.match, suggest(entry.match, paths));
  const auto is_trained_match = [&](const StepParameter& parameter) {
    return !parameter.momentum && matches(entry.match, parameter.path);
  };
  const bool only_freezes =
      entry == ParameterSettings{.match = entry.match, .frozen = entry.frozen};
  if (!only_freezes && std::ranges::none_of(step.parameters, is_trained_match))
    fail("'{}' matches only running statistics, which no optimizer trains; set only frozen",
         entry.match);
  for (const auto& [name, value] :
       {std::pair{"learning_rate", entry.learning_rate}, {"weight_decay", entry.weight_decay}}) {
    if (value)
      require(*value >= 0, fmt::format("{} for '{}'", name, entry.match), *value, "0 or more");
  }
}

/// The statistics of one layer mean something only in their ratios.
void check_statistics(const Optimizer& optimizer, const Step& step) {
  std::map<std::string, bool> is_frozen_by_layer;
  for (const StepParameter& parameter : step.parameters) {
    if (!parameter.momentum) continue;
    const std::string layer = parameter.path.substr(0, parameter.path.rfind('.') + 1);
    const bool is_frozen = OwnSettings(optimizer, parameter).is_frozen;
    if (is_frozen_by_layer.try_emplace(layer, is_frozen).first->second != is_frozen)
      fail("only some of the running statistics beside '{}' are frozen; freeze all or none",
           parameter.path);
  }
}

}  // namespace

OwnSettings::OwnSettings(const Optimizer& optimizer, const StepParameter& parameter)
    : weight_decay(optimizer.weight_decay), low(parameter.low), high(parameter.high) {
  for (const ParameterSettings& entry : optimizer.parameters) {
    if (!matches(entry.match, parameter.path)) continue;
    if (entry.learning_rate) learning_rate = entry.learning_rate;
    weight_decay = entry.weight_decay.value_or(weight_decay);
    is_frozen = entry.frozen.value_or(is_frozen);
    if (parameter.momentum) continue;
    if (entry.low) low = std::max(*entry.low, parameter.low);
    if (entry.high) high = std::min(*entry.high, parameter.high);
  }
}

void check_optimizer(const Optimizer& optimizer, const Step& step) {
  constexpr std::size_t kMostEntries = 4096;
  check_shared_settings(optimizer);
  if (optimizer.parameters.size() > kMostEntries) {
    fail("the optimizer has settings for {} patterns, and the limit is {}; join some with *",
         optimizer.parameters.size(), kMostEntries);
  }
  std::set<std::string> patterns;
  for (const ParameterSettings& entry : optimizer.parameters) {
    check_entry(entry, step);
    if (!patterns.insert(entry.match).second)
      fail("the optimizer has two entries for '{}'; join them", entry.match);
  }
  for (const StepParameter& parameter : step.parameters) {
    const OwnSettings own(optimizer, parameter);
    if (own.low <= own.high && own.low < INFINITY && own.high > -INFINITY) continue;
    fail("the bounds of '{}' are {} and {}; give numbers, the lower first", parameter.path, own.low,
         own.high);
  }
  check_statistics(optimizer, step);
}

std::set<std::string> frozen_paths(const Optimizer& optimizer, const Step& step) {
  std::set<std::string> paths;
  for (const StepParameter& parameter : step.parameters) {
    if (OwnSettings(optimizer, parameter).is_frozen) paths.insert(parameter.path);
  }
  return paths;
}

}  // namespace spiketrace
