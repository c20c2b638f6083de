#pragma once

#include "logic/circuit/circuit.h"

namespace spiketrace::logic {

/// One independent source of uncertainty: for each of its cases, the inputs that are then true.
using Variable = std::vector<std::vector<Atom>>;

/// By row: how many rules stand between it and the inputs. On a cycle, the shortest way counts.
std::vector<std::int32_t> derivation_times(const Circuit& circuit);

/// Some orders of the variables, each from the top of a diagram to its bottom, and the likeliest
/// to keep it small first.
std::vector<std::vector<std::int32_t>> variable_orders(const Circuit& circuit,
                                                       const std::vector<Variable>& variables,
                                                       const std::vector<std::int32_t>& times);

}  // namespace spiketrace::logic
