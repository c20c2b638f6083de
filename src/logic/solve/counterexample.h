#pragma once

#include <vector>

#include "logic/ground/ground_program.h"

namespace spiketrace::logic {

/// Makes `generating` skip every candidate that fails as one already has.
///
/// It gains a copy of `program` whose choices and disjunctions go as they did in `belief_set`, and
/// whose constraints only mark it as void. Unless it is void, the copy must bear the candidate out.
/// A cycle through an odd number of negations could leave the copy with no model, so then nothing
/// is added, and the result is false.
bool add_counterexample(const GroundProgram& program, const std::vector<bool>& belief_set,
                        GroundProgram& generating);

}  // namespace spiketrace::logic
