#pragma once

#include "compiler/block_graph.h"

namespace spiketrace {

/// Rewrites a simplified graph into the terms that kernels have. Afterwards:
///
///  - spikes are comparisons, detach marks are gone, and multiply-adds are fused;
///  - a product, outer product or trace begins with two operands, x's bits and x's values, where
///    the literal 1 stands for values that are all 1, and a dense matrix is in panels;
///  - plasticity's spikes and packed recurrences are bits;
///  - a delay reads its line's past as that is on entry, and Op::remember gives it on exit;
///  - each output and each recurrence's next value is a node of its own, which can be computed
///    straight into its place.
///
/// With `binary_input`, the input port is replaced by one that holds bits.
BlockGraph legalize(const BlockGraph& source, bool binary_input);

}  // namespace spiketrace
