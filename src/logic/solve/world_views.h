#pragma once

#include <deque>

#include "logic/ground/watch.h"
#include "logic/solve/local_view.h"
#include "logic/solve/worlds.h"
#include "runtime/device.h"

namespace spiketrace::logic {

/// A program's world views, as a product: each takes one view of every part.
struct ViewProduct {
  struct Part {
    /// What its views' atoms, from 1, are in the program.
    std::vector<Atom> atoms;
    const std::vector<LocalView>* views;
  };
  /// What left the program with no world view.
  struct Failure {
    std::vector<Atom> atoms;
    std::vector<std::int32_t> constraints;
    /// In their place, under the single-model evaluation: a constraint with a modal literal.
    std::optional<Position> violated_at;
  };

  /// By atom, for those that are in no part.
  std::vector<Status> settled;
  std::vector<Part> parts;
  std::deque<Solution> solutions;
  std::optional<Failure> failure;
  EpistemicGpuBatchExecutionTrace trace;
};

struct ViewOptions {
  bool is_founded = false;
  bool force_search = false;
  /// The most views of each part that are needed; 0 is all.
  std::int64_t wanted = 0;
};

ViewProduct find_world_views(const GroundProgram& program, const std::vector<Factor>& factors,
                             const ViewOptions& options, Device& device, const Watch& watch);

}  // namespace spiketrace::logic
