#pragma once

#include <cmath>
#include <optional>
#include <set>
#include <string>

#include "graph/step.h"
#include "spiketrace/learn/optimizer.h"

namespace spiketrace {

/// What an optimiser and the model together ask for one parameter.
struct OwnSettings {
  OwnSettings(const Optimizer& optimizer, const StepParameter& parameter);

  bool is_bounded() const { return std::isfinite(low) || std::isfinite(high); }

  /// Nothing where it is the optimiser's, which may change without compiling anything.
  std::optional<double> learning_rate;
  double weight_decay = 0;
  bool is_frozen = false;
  double low = 0, high = 0;
};

/// Refuses a setting out of range, and a pattern that matches none of the step's parameters.
void check_optimizer(const Optimizer& optimizer, const Step& step);

std::set<std::string> frozen_paths(const Optimizer& optimizer, const Step& step);

}  // namespace spiketrace
