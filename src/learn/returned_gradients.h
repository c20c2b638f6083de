#pragma once

#include "graph/step.h"
#include "learn/port_set.h"
#include "spiketrace/base/snapshot.h"

namespace spiketrace {

/// Where blocks add a gradient that goes to the caller, and not to an optimiser.
class ReturnedGradients {
 public:
  ReturnedGradients(const Step& model, Device& device, DType dtype)
      : model_(model), ports_(device, dtype) {}

  PortSet& ports() { return ports_; }
  /// Makes one of zeros for each parameter.
  void clear();
  /// By path, times `scale`. Refuses one that is not finite.
  NamedTensors download(double scale) const;

 private:
  const Step& model_;
  PortSet ports_;
};

}  // namespace spiketrace
