#pragma once

#include "logic/ground/ground_program.h"
#include "logic/ground/watch.h"

namespace spiketrace::logic {

/// xlog's evaluation: by atom, whether it is true in the well-founded model. The modal atoms begin
/// true, and then read the last result until nothing changes. No loop may take more than `rounds`.
std::vector<bool> single_model(const GroundProgram& program, std::int64_t rounds,
                               const Watch& watch);

}  // namespace spiketrace::logic
