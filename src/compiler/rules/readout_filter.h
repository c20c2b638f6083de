#pragma once

#include <vector>

#include "compiler/analysis/analysis.h"

namespace spiketrace {

/// e-prop leaks the traces of a group's spikes by kappa, in place of following those spikes into
/// the readouts' memory. This says whether that is exact for one parameter.
///
/// `influenced` are the nodes at which the parameter enters the step, and the old states that have
/// a trace of it. `readouts` are the groups that remember it and leak by kappa.
bool filter_is_exact(const Step& step, const Group& group, const std::vector<NodeId>& influenced,
                     const std::vector<const Group*>& readouts);

}  // namespace spiketrace
