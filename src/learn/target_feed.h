#pragma once

#include <optional>
#include <vector>

#include "graph/step.h"
#include "learn/port_set.h"
#include "learn/sequence_view.h"

namespace spiketrace {

/// Refuses one sample's target at one step, or its weight. `classes` is 0 unless it is labels.
void check_target(std::span<const double> target, double weight, std::int64_t classes,
                  std::int64_t step, std::int64_t sample);
void require_finite_loss(double loss, std::int64_t step, std::int64_t sample);

/// Hands one call's targets and mask to the device, a block at a time, and reads its losses back.
class TargetFeed {
 public:
  /// `targets` are [time, batch, ...]. It checks all of them, and all of the mask, at once.
  TargetFeed(const StepLoss& loss, TensorView targets, std::optional<TensorView> mask,
             const std::function<void()>& poll);

  bool has_mask() const { return mask_.has_value(); }
  /// The sum of the mask.
  double total_weight() const { return total_weight_; }

  /// The device gets the mask times `scale`. Returns the sum of the mask over these steps.
  double stage(StepRange range, double scale, PortSet& ports);
  /// Whether the mask counts this sample at this one of the steps last staged.
  bool counts(std::int64_t step, std::int64_t sample) const {
    return weights_[step * samples_ + sample] != 0;
  }
  /// The sum of mask times loss over the steps last staged. Refuses a loss that is not finite.
  double collect(const PortSet& ports) const;

 private:
  /// Converts these steps' targets and weights, and returns the sum of the weights.
  double load(StepRange range);
  void check_loaded(std::int64_t classes) const;

  TensorView targets_;
  std::optional<TensorView> mask_;
  std::int64_t samples_;
  std::int64_t width_;
  double total_weight_ = 0;

  std::optional<StepRange> loaded_;
  std::vector<double> values_, weights_;
};

void require_output_gradient(const TensorView& gradient, const Dims& wanted);
[[noreturn]] void refuse_output_gradient();
void require_finite_output_gradient(const Tensor& gradient);
/// Hands some steps of dLoss/dOutput to the device.
void stage_output_gradient(const TensorView& gradient, StepRange range, PortSet& ports);

/// How much a model's penalty counts at each step, beside such a gradient.
struct PenaltyWeights {
  /// Does nothing for a model with no penalty.
  void stage(const Step& model, StepRange range, std::int64_t samples, PortSet& ports) const;

  /// [time, batch]. Nothing stands for ones.
  std::optional<TensorView> mask;
  double scale = 1;
};

}  // namespace spiketrace
