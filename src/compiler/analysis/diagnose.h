#pragma once

#include "compiler/analysis/analysis.h"

namespace spiketrace {

/// Fills in the diagnostics and exclusions, given the groups and traced weights. It tells the user
/// wherever the traces see less than the model suggests.
void diagnose(Analysis& analysis);

}  // namespace spiketrace
