#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace spiketrace {

/// How the learning rate changes over a fit, as a multiple of the optimiser's own.
struct Schedule {
  /// "constant", "cosine", "linear", "exponential", "step", "one_cycle" or "piecewise".
  std::string name = "constant";
  /// Where cosine, linear and one_cycle end.
  double final_scale = 0;
  /// exponential and step multiply by `factor` in every `period` epochs: smoothly, or at its end.
  double factor = 0.5;
  double period = 1;
  /// The rate rises linearly to its scheduled value over the first so many batches.
  std::int64_t warmup = 0;
  /// one_cycle rises from 1/25 to 1 over this share of the fit, and then falls, both by a cosine.
  double peak = 0.3;
  /// piecewise goes through these in straight lines, evenly spaced from the start to the end.
  std::vector<double> scales;
  /// If set, it takes the place of the name: the multiple for the share of the fit that is done.
  std::function<double(double done)> function;

  /// The multiple after `batches` batches, which make `epoch` of all the `epochs`.
  double scale(double epoch, std::int64_t epochs, std::int64_t batches) const;
};

}  // namespace spiketrace
