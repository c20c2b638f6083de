#pragma once

#include <span>
#include <string>

#include "compiler/block_graph.h"
#include "graph/step.h"
#include "learn/own_settings.h"

// Each optimiser's formula, as a graph that any device can run.
namespace spiketrace {

enum class Moment : std::uint8_t { leaky_sum, mean, square };

namespace ports {
inline const std::string kMomentPrefix = "moment";
inline std::string moment(Moment kind, const std::string& path) {
  return kMomentPrefix + std::to_string(static_cast<int>(kind)) + ":" + path;
}
inline const std::string kSquaredNorm = "squared_norm";
/// Those of UpdateNumbers.
inline const std::string kGradientScale = "gradient_scale";
inline const std::string kRate = "rate";
inline const std::string kRateScale = "rate_scale";
inline const std::string kStatisticScale = "statistic_scale";
inline const std::string kMeanCorrection = "mean_correction";
inline const std::string kDeviationCorrection = "deviation_correction";
}  // namespace ports

/// What differs from one update to the next.
struct UpdateNumbers {
  double rate_for(const OwnSettings& own) const {
    return own.learning_rate ? rate_scale * *own.learning_rate : rate;
  }

  /// Takes the mean, and clips.
  double gradient_scale = 1;
  /// The optimiser's learning rate times the schedule's scale, and that scale alone.
  double rate = 0;
  double rate_scale = 1;
  /// Takes the mean under either reduction, and never clips.
  double statistic_scale = 1;
  /// What undoes the bias of the two moments towards their start at zero.
  double mean_correction = 1;
  double deviation_correction = 1;
};

inline bool is_adam(const Optimizer& settings) { return settings.name.starts_with("adam"); }
inline bool is_neuron_rms(const Optimizer& settings) { return settings.name == "neuron_rms"; }
/// Whether weight decay goes straight to the weights, and not into the gradient.
inline bool decouples_decay(const Optimizer& settings) {
  return settings.name == "adamw" || is_neuron_rms(settings);
}

/// The square of the norm of these parameters' gradient, once it is multiplied by `scale`. Running
/// statistics have no part in it, unless they are not finite.
BlockGraph norm_graph(std::span<const StepParameter> parameters, double scale);

/// Updates these of the step's parameters in place. Except under neuron_rms, it clears their
/// gradients.
BlockGraph update_graph(const Step& step, std::span<const StepParameter> parameters,
                        const Optimizer& settings);

}  // namespace spiketrace
