#pragma once

#include <cstdint>

#include "spiketrace/graph/module.h"
#include "spiketrace/nn/normalization.h"  // Programs expect LayerNorm from this header too.

// The layers that keep activity in a useful range.
namespace spiketrace::nn {

/// While learning, zeroes each entry with this probability, afresh at each step, and scales the
/// others up to keep the mean.
class Dropout : public Module {
 public:
  explicit Dropout(double probability, SourceLocation where = std::source_location::current());

 private:
  Value step(const Value& x) override;

  double probability_;
};

struct RateOptions {
  /// Spikes for each neuron and step.
  double target = 0.02;
  double strength = 1;
  /// The rate is averaged over about this many steps.
  double tau = 100;
};

/// Passes spikes z on, and adds strength mean((rate - target)^2) to each step's loss, where
/// rate = leak rate' + (1 - leak) z starts at the target. The gradient moves z as it would the
/// rate.
class RatePenalty : public Module {
 public:
  explicit RatePenalty(std::int64_t size, const RateOptions& options = {},
                       SourceLocation where = std::source_location::current());

 private:
  Value step(const Value& z) override;

  RateOptions options_;
  State rate_;
};

}  // namespace spiketrace::nn
