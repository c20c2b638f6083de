#pragma once

#include <map>
#include <vector>

#include "logic/ground/ground_program.h"
#include "spiketrace/logic/program.h"

namespace spiketrace::logic {

inline constexpr const char* kUnweighted = "no weights or probabilities bear on it; give some";
inline constexpr const char* kSeveralModels =
    "a weighted world has several stable models, and nothing says how to share its weight; add "
    "rules that choose one";
inline constexpr const char* kUnderflow = "it would underflow f64; ask for its log_probability";

/// A world view of a local program.
struct LocalView {
  bool holds(const Modal& modal) const {
    return statuses[modal.target] >= (modal.is_know ? Status::known : Status::possible);
  }

  /// By objective atom.
  std::vector<Status> statuses;
  /// By objective atom. It is empty, or NaN for some atoms, for the reason below.
  std::vector<double> probabilities;
  const char* refusal = kUnweighted;
  /// By atom, for probabilities that are too small for a double.
  std::map<Atom, double> tiny_logs;
};

/// What solving a local program gave.
struct Solution {
  std::vector<LocalView> views;
  EpistemicGpuBatchExecutionTrace trace;
};

}  // namespace spiketrace::logic
