#pragma once

#include "compiler/analysis/analysis.h"
#include "compiler/rules/axes.h"

namespace spiketrace {

/// Fills in, for each parameter, what its gradient under the rule leaves out, and warns of one that
/// gets none. It goes by the graph's structure, so a path that it names may happen to carry zero.
void find_dropped_paths(const RuleAxes& rule, Analysis& analysis);

}  // namespace spiketrace
