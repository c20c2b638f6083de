#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace spiketrace {

/// Which gradient a learner computes.
struct Rule {
  /// "d_rtrl", "pp_prop" or "bptt".
  std::string name = "d_rtrl";
  /// Backpropagates exactly inside each run of this many steps, and uses traces across them.
  std::optional<std::int64_t> window;
  /// How slowly the traces of pp_prop forget, in [0, 1). It is 0.9 when not given.
  std::optional<double> decay;
};

}  // namespace spiketrace
