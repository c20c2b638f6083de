#pragma once

#include <cstdint>
#include <optional>

#include "spiketrace/base/random.h"
#include "spiketrace/graph/module.h"

namespace spiketrace::nn {

struct TimeConstant {
  /// In time steps.
  double steps = 20;
  /// Above 1, each neuron draws its own, log-uniformly from [steps / spread, steps * spread].
  double spread = 1;
  /// Trains one per neuron, as the parameter `log_tau`, so that it stays positive.
  bool learn = false;
  /// In place of `steps`: one for each neuron.
  std::optional<Tensor> each;
};

/// Multiplies by exp(-1 / tau), the share of a state that is left after one step.
class Leak : public Module {
 public:
  Leak(std::int64_t size, const TimeConstant& tau, Random random,
       const SourceLocation& where = std::source_location::current());

  /// Inside a step: 1 / tau, and exp(-1 / tau).
  Value rate() const;
  Value factor() const;

 private:
  Value step(const Value& x) override;

  Tensor log_tau_;
  std::optional<Param> learned_;
};

}  // namespace spiketrace::nn
