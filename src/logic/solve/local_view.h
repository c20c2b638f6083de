#pragma once

#include <vector>

#include "logic/ground/ground_program.h"
#include "spiketrace/logic/program.h"

namespace spiketrace::logic {

/// A world view of a local program.
struct LocalView {
  bool holds(const Modal& modal) const {
    return statuses[modal.target] >= (modal.is_know ? Status::known : Status::possible);
  }

  /// By objective atom.
  std::vector<Status> statuses;
  /// By objective atom, or else empty, with the reason.
  std::vector<double> probabilities;
  const char* refusal = "no weights or probabilities bear on it; give some";
};

/// What solving a local program gave.
struct Solution {
  std::vector<LocalView> views;
  EpistemicGpuBatchExecutionTrace trace;
};

}  // namespace spiketrace::logic
