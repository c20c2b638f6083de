#pragma once

#include <vector>

#include "compiler/block_graph.h"
#include "graph/step.h"

// A block can run in two halves, with the caller's own code between them. The forward half leaves a
// *tape*: for every step, those states and products that the derivatives need. The backward half
// reads them from ports, so it has no forward recurrence and no forward product. What lies between
// taped values, such as a spike, is cheaper to work out again than to store.
namespace spiketrace {

/// Makes the block read the step's states and products from the tape. It must not hand any state
/// on. Returns the nodes of the step that it then reads.
std::vector<NodeId> read_from_tape(BlockGraph& block, const Step& step);

}  // namespace spiketrace
