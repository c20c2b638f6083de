#pragma once

#include "compiler/block_graph.h"

namespace spiketrace {

/// Rewrites the sums of cotangents with fewer terms, where that saves more operations than it adds.
/// An operation that makes a new coefficient at each step counts as `price`. It returns false if
/// the block has no such sums.
bool shorten_linear_forms(BlockGraph& block, double price);

}  // namespace spiketrace
