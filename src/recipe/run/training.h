#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "recipe/run/history.h"
#include "recipe/run/plan.h"

namespace spiketrace::recipe {

struct TrainingResult {
  std::optional<Score> validation;
  std::optional<Score> test;
  /// With the epochs from before the run was resumed.
  History history;
  ExecutionTrace trace;
  /// Those that were trained, and under `keep_best` the one whose model was kept.
  std::int64_t epochs = 0;
  std::optional<std::int64_t> best_epoch;
  double seconds = 0;
  /// Its file.
  std::string model;
};

/// Trains the plan's learner, and keeps its checkpoints, metrics and page in the request's folder.
/// If the observer throws, every batch that was trained is saved, and the run can be resumed.
TrainingResult train(Plan& plan, const Request& request, Observer& observer);

/// What each process but the first does meanwhile. It neither validates nor writes.
void train_share(Plan& plan, const data::Share& share);

/// A text that is the same for processes that start from the same weights, settings and batch.
std::string starting_point(const Plan& plan);

}  // namespace spiketrace::recipe
