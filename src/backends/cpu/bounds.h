#pragma once

#include "backends/cpu/worker.h"

namespace spiketrace::cpu {

/// Whether the bound holds in the launch that `worker` is bound to.
bool holds(const Bound& bound, const Program& program, const Worker& worker);

}  // namespace spiketrace::cpu
