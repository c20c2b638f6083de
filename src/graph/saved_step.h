#pragma once

#include <map>
#include <string>

#include "graph/step.h"

namespace spiketrace {

using SavedArrays = std::map<std::string, Tensor>;

/// The step as versioned JSON. Its constants and initial states are added to `arrays`, under names
/// that begin with "model.".
std::string save_step(const Step& step, SavedArrays& arrays);

/// Checks everything that it reads, so a damaged step is refused and never run.
Step load_step(const std::string& text, const SavedArrays& arrays);

}  // namespace spiketrace
