#pragma once

#include <vector>

#include "logic/ground/ground_program.h"
#include "spiketrace/logic/program.h"

namespace spiketrace::logic {

inline constexpr const char* kUnweighted = "no weights or probabilities bear on it; give some";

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
};

/// What solving a local program gave.
struct Solution {
  std::vector<LocalView> views;
  EpistemicGpuBatchExecutionTrace trace;
};

}  // namespace spiketrace::logic
