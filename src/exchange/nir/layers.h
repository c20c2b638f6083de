#pragma once

#include <memory>

#include "exchange/nir/graph.h"
#include "exchange/nir/stepping.h"
#include "spiketrace/graph/module.h"

namespace spiketrace::exchange::nir {

/// One node, as a step of forward Euler.
class Layer : public Module {
 public:
  /// For a delayed edge, inside a step and before this layer's own.
  virtual Value previous() const;
};

/// Whether the node is a convolution or a pool, and `inputs` has one axis too many for it, of size
/// 1: the batch of the sample that an exporter traced with.
bool has_batch_axis(const Node& node, const Dims& inputs);

/// `inputs` is one sample's shape. `is_fed_back` says that a delayed edge leaves the node.
std::shared_ptr<Layer> make_layer(const Node& node, const Dims& inputs, const Stepping& stepping,
                                  bool is_fed_back);

/// Inside a step, for a node with a threshold: its voltage after any reset.
Value voltage_of(const Layer& layer);

}  // namespace spiketrace::exchange::nir
