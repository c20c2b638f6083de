#pragma once

#include "graph/expr.h"

// Legalization keeps spikes as bits for as long as they are only sliced and joined.
namespace spiketrace {

bool holds_bits(const Node& node);

/// Which entries of x are non-zero, packed by runs of `inner`.
Expr bits_of(Expr x, std::int64_t inner);
/// Those bits and x's values, or the literal 1 if they are all 1: how a product takes x.
std::vector<NodeId> as_events(Expr x, std::int64_t inner);
Expr unpacked(Expr bits);
/// A copy of one run of bits, which the graph merges only with a copy of the same `serial`.
Expr copy_of_bits(Expr bits, Rate rate, std::int64_t serial);
/// view(x, layout), which slices the bits where x comes from some.
Expr view_of_spikes(Expr x, const Strided& layout);

}  // namespace spiketrace
