#pragma once

#include "graph/step.h"

namespace spiketrace {

/// Whether the largest entry along the output's last axis is the prediction of the step's loss,
/// whose targets are class labels. It is not where several outputs share a class, or where the
/// earliest or lowest output wins.
bool largest_output_is_prediction(const Step& step);

}  // namespace spiketrace
