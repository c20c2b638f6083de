#pragma once

#include "spiketrace/graph/module.h"

// A running mean, such as a normalisation keeps, outlasts sequences and is shared by all samples,
// so it is a parameter. What it needs from a batch is the mean of (itself - x), and that is the
// gradient of half its squared distance from x. So the step adds a term with that gradient to its
// loss, and masks, devices and processes treat it like any other. Only its update differs.
namespace spiketrace {

/// Inside a step: has each update move `mean` by the share `momentum` of the way to the mean of x
/// over the steps that were scored. Returns `mean`, through which no gradient passes.
Value track_mean(const Param& mean, const Operand& x, double momentum);

}  // namespace spiketrace
