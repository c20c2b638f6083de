#pragma once

#include <optional>

#include "data/batches.h"
#include "exchange/checkpoint_file.h"
#include "recipe/observer.h"
#include "recipe/request.h"
#include "recipe/stopwatch.h"

namespace spiketrace::recipe {

/// A training run that is ready to start, or to go on.
struct Plan {
  /// With all that the data decided.
  Recipe recipe;
  data::Dataset data;
  std::optional<data::Dataset> test;
  Learner learner;
  /// The recipe's, compiled.
  std::optional<ProgramLoss> program;
  exchange::RunState state;
  bool resumed = false;
  /// Started before anything was read.
  Stopwatch clock;
};

data::Split split_of(const Plan& plan);

/// Reads and checks all that a run is given, and compiles its one learner. It writes no file.
Plan plan_training(const Request& request, Observer& observer);

}  // namespace spiketrace::recipe
