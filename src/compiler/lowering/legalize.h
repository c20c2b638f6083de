#pragma once

#include "compiler/block_graph.h"

namespace spiketrace {

/// As in BlockTask.
struct LegalForms {
  bool binary_input = false;
  bool has_window_kernels = false;
};

/// Rewrites a simplified graph into the terms that kernels have. Afterwards:
///
///  - spikes are comparisons, detach marks are gone, and multiply-adds are fused;
///  - a product, outer product or trace begins with two operands, x's bits and x's values, where
///    the literal 1 stands for values that are all 1, and a dense matrix is in panels;
///  - plasticity's spikes and packed recurrences are bits;
///  - a product or outer product with a `layout` reads its patches through that, with no panels;
///  - a fold of several operands adds each `index` further on than the one before;
///  - max pooling by pairs may be Op::pool, its gradient Op::unpool, and that of the
///    convolution before it Op::patch_back;
///  - a delay reads its line's past as that is on entry, and Op::remember gives it on exit;
///    each of its two taps is an operand of its own;
///  - each output and each recurrence's next value is a node of its own, which can be computed
///    straight into its place.
///
/// With `forms.binary_input`, the input port is replaced by one that holds bits.
BlockGraph legalize(const BlockGraph& source, const LegalForms& forms);

}  // namespace spiketrace
