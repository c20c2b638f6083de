#pragma once

#include "logic/ground/grounding.h"
#include "logic/ground/watch.h"
#include "sum_product/circuit.h"

namespace spiketrace::logic {

/// Compiles a ground program whose choices include networks'. Targets are variables like any other,
/// so one circuit serves all of them.
sum_product::Circuit compile_sum_product(Grounding grounding, const std::vector<Network>& networks,
                                         const ProgramLossOptions& options, const Watch& watch);

}  // namespace spiketrace::logic
