#pragma once

#include <cstdint>

#include "spiketrace/nn/linear.h"

namespace spiketrace::nn {

enum class DelayPer { synapse, source };

struct DelayedLinearOptions {
  LinearOptions linear;
  /// In steps.
  std::int64_t max_delay = 25;
  DelayPer delay_per = DelayPer::synapse;
};

/// A Linear in which each synapse, or each source, learns how long its input takes to arrive:
///
///   y[j] = bias[j] + the sum over i of weight[i][j] (x[i] as it was delay[i][j] steps ago)
///
/// The parameter `delay` starts uniform from 0 to max_delay, and stays within them. While the model
/// learns, a delay between two whole steps shares its input between them. Otherwise, and in
/// exports, it is rounded. Delays usually want 10 to 100 times the weights' learning rate.
class DelayedLinear : public Affine {
 public:
  DelayedLinear(std::int64_t inputs, std::int64_t outputs, Random random,
                const DelayedLinearOptions& options = {},
                const SourceLocation& where = std::source_location::current());

 private:
  Value step(const Value& x) override;

  DelayPer delay_per_;
  Param delay_;
  State past_, started_;
};

}  // namespace spiketrace::nn
