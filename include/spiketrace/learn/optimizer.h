#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace spiketrace {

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

  bool operator==(const Optimizer&) const = default;
};

}  // namespace spiketrace
