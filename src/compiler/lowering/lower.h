#pragma once

#include "compiler/block_graph.h"
#include "runtime/program.h"

namespace spiketrace {

/// Legalizes and schedules a graph, then turns its nodes into kernels and buffers.
Program lower(const BlockGraph& block, DType dtype, bool binary_input = false);

}  // namespace spiketrace
