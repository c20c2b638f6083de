#pragma once

#include "compiler/analysis/flow.h"
#include "graph/step.h"

namespace spiketrace {

/// The nodes from which a derivative can reach the output within so many further steps. It follows
/// slices and joins by position, and so knows how long a delay line is.
NodeSet reaching_output(const Step& step, std::int64_t steps);

}  // namespace spiketrace
