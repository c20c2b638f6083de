#pragma once

#include "backends/cpu/worker.h"

// What plain gradient descent needs in order to add a launch's sums straight to the parameters.
namespace spiketrace::cpu {

bool sums_straight_into_ports(const Program& program);

/// Refuses operands that could make a sum overflow, while the sums are still untouched.
void require_tame_sums(const Program& program, const Worker& worker);

}  // namespace spiketrace::cpu
