#pragma once

#include <optional>

#include "cli/subcommands.h"
#include "data/dataset.h"
#include "exchange/checkpoint_file.h"
#include "recipe/recipe.h"

namespace spiketrace::cli {

/// A training run that is ready to start, or to go on.
struct Plan {
  recipe::Recipe recipe;
  data::Dataset data;
  std::optional<data::Dataset> test;
  Learner learner;
  exchange::RunState state;
  bool resumed = false;
};

/// Reads and checks all that `train` was given. It writes no file.
Plan plan_training(const Arguments& arguments);

}  // namespace spiketrace::cli
