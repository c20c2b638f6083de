#pragma once

#include <memory>
#include <optional>

#include "exchange/nir/graph.h"
#include "spiketrace/graph/module.h"

namespace spiketrace::exchange::nir {

/// One node, as a step of forward Euler.
class Layer : public Module {
 public:
  /// For a delayed edge, inside a step and before this layer's own.
  virtual Value previous() const;
};

struct Stepping {
  std::optional<double> dt;
  bool subtracts = false;
};

/// `inputs` is one sample's shape. `is_fed_back` says that a delayed edge leaves the node.
std::shared_ptr<Layer> make_layer(const Node& node, const Dims& inputs, const Stepping& stepping,
                                  bool is_fed_back);

/// Inside a step, for a node with a threshold: its voltage after any reset.
Value voltage_of(const Layer& layer);

}  // namespace spiketrace::exchange::nir
