#pragma once

#include "sum_product/circuit.h"

namespace spiketrace::sum_product {

/// Labels that the rules cannot tell apart: label k of the network does as well as
/// `replacements[k]`.
struct Symmetry {
  std::size_t network = 0;
  std::vector<std::int64_t> replacements;
};

/// Looks among the swaps of two labels, and the maps k -> a k + b modulo their number, for as long
/// as a fraction of a second's work allows.
std::optional<Symmetry> find_symmetry(const Circuit& circuit);

}  // namespace spiketrace::sum_product
