#pragma once

#include "runtime/program.h"

namespace spiketrace::cpu {

/// By kernel, whether it is a map that exchanges nothing with the rest of its sweep. The machine
/// takes rows in order, so it can step such a map through a whole block in one call.
std::vector<bool> find_lone_maps(const Program& program, const Sweep& sweep);

}  // namespace spiketrace::cpu
