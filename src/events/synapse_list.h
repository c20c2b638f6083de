#pragma once

#include <cstdint>
#include <vector>

#include "events/wiring.h"

namespace spiketrace {

struct Synapse {
  std::int64_t input, output;
  /// Where its weight is in the product's matrix, if that has weights.
  std::int64_t slot;
  double weight;
};

/// Every synapse, stored or generated, in order of input: for an export to write out. `weights` are
/// read if the connection is weighted.
std::vector<Synapse> list_synapses(const Connection& connection,
                                   const std::vector<double>& weights);

}  // namespace spiketrace
