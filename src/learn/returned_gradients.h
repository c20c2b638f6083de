#pragma once

#include "learn/engine.h"
#include "spiketrace/base/snapshot.h"

namespace spiketrace {

/// Where blocks add a gradient that goes to the caller, and not to an optimiser.
class ReturnedGradients {
 public:
  /// The gradients times `scale`. That of a running statistic must be a mean, and is also divided
  /// by `summed`, the steps that it has been summed over.
  struct Wanted {
    double factor_for(const StepParameter& parameter) const;

    double scale = 1;
    double summed = 1;
    bool on_device = false;
  };

  explicit ReturnedGradients(Engine& engine)
      : engine_(engine), ports_(engine.device(), engine.options().dtype) {}

  PortSet& ports() { return ports_; }
  /// Makes one of zeros for each parameter that is not frozen.
  void clear();
  /// May be called once the last block is queued, so that `collect` need not wait again.
  void send(const Wanted& wanted);
  /// Puts them in the result, by path. Refuses one that is not finite.
  void collect(const Wanted& wanted, Result& result);
  NamedTensors download(const Wanted& wanted) const;

 private:
  /// Calls `visit(parameter, port)`.
  void for_each(const auto& visit) const;

  const Engine& engine_;
  PortSet ports_;
  std::optional<DeviceTensors> exported_;
};

}  // namespace spiketrace
