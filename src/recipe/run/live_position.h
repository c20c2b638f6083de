#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "data/step_clock.h"
#include "exchange/checkpoint_file.h"

namespace spiketrace::recipe {

/// The step of a stream of events that more events may still fall in.
struct OpenStep {
  /// The time of the stream's first event, by which its steps are laid out.
  data::StoredTime first_time;
  std::int64_t number = 0;
  std::vector<double> input;
  /// Empty for none.
  std::vector<double> target;
  /// The input ended within it, so its prediction is out already.
  bool was_predicted = false;
};

/// What a stream needs, besides its learner, to go on as if it had never stopped.
struct LivePosition {
  /// The position in a checkpoint, which may have none.
  static LivePosition from(const exchange::Checkpoint& saved);
  NamedTensors to_tensors() const;

  /// `saved`, with its learner as it was before the open step.
  exchange::Checkpoint rewound(exchange::Checkpoint saved) const;

  std::int64_t steps = 0;
  /// As data::Encoder::memory gives it.
  std::vector<double> encoder;
  std::optional<OpenStep> open;
  /// The end of the input ends the open step, and the saved model has learned from it. More of that
  /// step may yet come, so these are the learner's tensors from before.
  NamedTensors before_open;
};

/// Those of a learner's tensors that a step can change.
NamedTensors changing_tensors(const Learner& learner);

}  // namespace spiketrace::recipe
