#pragma once

#include <cstdint>
#include <string>

namespace spiketrace {

/// How the learning rate changes over a fit, as a multiple of the optimiser's own.
struct Schedule {
  /// "constant", "cosine", "linear", "exponential" or "step".
  std::string name = "constant";
  /// Where cosine and linear end.
  double final_scale = 0;
  /// exponential and step multiply by `factor` in every `period` epochs: smoothly, or at its end.
  double factor = 0.5;
  double period = 1;
  /// The rate rises linearly to its scheduled value over the first so many batches.
  std::int64_t warmup = 0;

  /// The multiple after `batches` batches, which make `epoch` of all the `epochs`.
  double scale(double epoch, std::int64_t epochs, std::int64_t batches) const;
};

}  // namespace spiketrace
