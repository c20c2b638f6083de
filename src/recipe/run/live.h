#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "recipe/request.h"
#include "recipe/run/live_source.h"

namespace spiketrace::recipe {

/// What Observer::poll throws to end a stream as if its input had ended.
struct StopRequested {};

/// Where a stream's rows come from, and where its predictions go.
struct LiveOptions {
  LiveSource::Read read;
  /// One of these gets each step's prediction, before the model learns from that step.
  std::function<void(std::size_t predicted)> on_class;
  std::function<void(std::span<const double> outputs)> on_values;
  /// Their number, or their names.
  std::vector<std::string> classes;
};

struct LiveResult {
  /// With those from before the stream was resumed.
  std::int64_t steps = 0;
  /// Of the predictions.
  Score score;
  double seconds = 0;
  /// Its file.
  std::string model;
  ExecutionTrace trace;
};

/// Learns from a stream until it ends, and saves however it ends. A StopRequested before the first
/// row is passed on.
LiveResult train_live(const Request& request, const LiveOptions& options, Observer& observer);

/// Passes each step of a stream that has no targets to `visit`, as soon as it has been read.
/// `options.inputs` must be set. A StopRequested ends it.
void read_live(DatasetOptions options, const LiveSource::Read& read,
               const std::function<void(const Input&)>& visit, Observer& observer);

}  // namespace spiketrace::recipe
