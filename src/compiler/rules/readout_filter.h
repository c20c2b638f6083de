#pragma once

#include <vector>

#include "compiler/analysis/analysis.h"

namespace spiketrace {

/// e-prop leaks the traces of a group's spikes by `kappa`, in place of following those spikes into
/// the readouts' memory. These are the readouts for which that is exact, or none if it is not.
std::vector<const Group*> readouts_matching_filter(const Analysis& analysis, const Group& group,
                                                   double kappa);

}  // namespace spiketrace
