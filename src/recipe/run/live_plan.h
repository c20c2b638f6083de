#pragma once

#include <memory>

#include "recipe/run/live.h"

namespace spiketrace::recipe {

/// A run on a stream that is ready to start, or to go on.
struct LivePlan {
  Recipe recipe;
  Learner learner;
  std::unique_ptr<LiveSource> source;
  /// The shape of one sample's target, unless that is a class.
  std::optional<Dims> value_dims;
  /// Whether the largest output is the class that the loss takes for a prediction.
  bool predicts_class = false;
  LivePosition position;
  bool resumed = false;
};

/// Checks the request, waits for the first row, and compiles the one learner. It writes no file.
LivePlan plan_stream(Request request, const LiveOptions& options, Observer& observer);

}  // namespace spiketrace::recipe
