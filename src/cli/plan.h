#pragma once

#include <optional>

#include "cli/subcommands.h"
#include "io/checkpoint_file.h"
#include "io/dataset.h"
#include "io/recipe.h"

namespace spiketrace::cli {

/// A training run that is ready to start, or to go on.
struct Plan {
  io::Recipe recipe;
  io::Dataset data;
  std::optional<io::Dataset> test;
  Learner learner;
  io::RunState state;
  bool resumed = false;
};

/// Reads and checks all that `train` was given. It writes no file.
Plan plan_training(const Arguments& arguments);

}  // namespace spiketrace::cli
