#pragma once

#include "learn/engine.h"
#include "spiketrace/base/snapshot.h"

namespace spiketrace {

/// Where blocks add a gradient that goes to the caller, and not to an optimiser.
class ReturnedGradients {
 public:
  explicit ReturnedGradients(Engine& engine)
      : engine_(engine), ports_(engine.device(), engine.options().dtype) {}

  PortSet& ports() { return ports_; }
  /// Makes one of zeros for each parameter that is not frozen.
  void clear();
  /// By path, times `scale`. That of a running statistic must be a mean, and is also divided by
  /// `summed`, the steps that it has been summed over. Refuses one that is not finite.
  NamedTensors download(double scale, double summed = 1) const;

 private:
  const Engine& engine_;
  PortSet ports_;
};

}  // namespace spiketrace
