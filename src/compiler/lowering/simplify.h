#pragma once

#include "compiler/block_graph.h"

namespace spiketrace {

/// Takes out of a rule's derivatives the work that nobody would do by hand. Afterwards:
///
///  - a recurrence that hands on the number it started from is that number;
///  - no total runs over steps: each is a recurrence that sums them, and a total over samples;
///  - cotangents are combined with as few operations as linear_forms.h finds.
///
/// The model's own arithmetic is left alone, so its bits are the same in every task.
void simplify_block(BlockGraph& block);

}  // namespace spiketrace
