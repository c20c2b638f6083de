#pragma once

#include <vector>

#include "graph/expr.h"

// To the graph, convolution and pooling are only views, folds and products, so that every rule and
// device takes them. Here those patterns are found again, for a device with kernels of their own.
namespace spiketrace {

/// `node` on these legal operands, as one of the kinds in WindowKernel. Nothing if none suits it.
Expr with_window_kernel(const Node& node, const std::vector<Expr>& operands);

}  // namespace spiketrace
