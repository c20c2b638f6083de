#pragma once

#include <vector>

#include "spiketrace/graph/module.h"

namespace spiketrace {

/// d state / dt = rate
struct Equation {
  State state;
  /// Computed from the states' present values.
  Value rate;
};

/// Inside a step: moves the states on by the time `dt`, which has the unit that the rates are for.
///
/// Each state follows its own equation exactly as far as that is linear in it, with all else held
/// at its present value. So a step may be far longer than a time constant. The linear part is found
/// by differentiating the rate, neuron by neuron; spikes, products and detached terms are held.
void exponential_euler(const std::vector<Equation>& equations, double dt);

}  // namespace spiketrace
