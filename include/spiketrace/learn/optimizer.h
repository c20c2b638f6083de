#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace spiketrace {

/// What some parameters have in place of the optimiser's own settings.
struct ParameterSettings {
  /// The path of a parameter or of a module, in which * stands for any text, as in "*.bias".
  std::string match;
  /// A schedule scales it as it does the optimiser's.
  std::optional<double> learning_rate;
  std::optional<double> weight_decay;
  /// A frozen parameter never changes, and has no gradient, traces or moments.
  std::optional<bool> frozen;
  /// Each update ends by clipping to these. A Param's own bounds hold too.
  std::optional<double> low, high;

  bool operator==(const ParameterSettings&) const = default;
};

struct Optimizer {
  /// "sgd", "adam", "adamw" or "neuron_rms". The last divides each gradient by a running root mean
  /// square, which all the weights into one neuron share. On a stream it costs as little as sgd.
  std::string name = "adam";
  double learning_rate = 1e-3;
  /// For sgd.
  double momentum = 0;
  /// For adam and adamw.
  double beta1 = 0.9;
  /// For those and neuron_rms.
  double beta2 = 0.999;
  double epsilon = 1e-8;
  /// Added to the gradient by sgd and adam; applied straight to the weights by the others.
  double weight_decay = 0;
  /// Scales the whole gradient down to this norm where it is larger.
  std::optional<double> clip_norm;
  /// Updates after every so many steps. Otherwise, after each call that trains.
  std::optional<std::int64_t> update_every;
  /// Above 0, each update applies G = gradient_leak G + gradient, after any clipping.
  double gradient_leak = 0;
  /// Each must match something. Where several set one thing for a parameter, the last counts.
  std::vector<ParameterSettings> parameters;

  bool operator==(const Optimizer&) const = default;
};

}  // namespace spiketrace
