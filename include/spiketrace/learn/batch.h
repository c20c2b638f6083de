#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "spiketrace/base/tensor.h"
#include "spiketrace/runtime/device_tensor.h"

namespace spiketrace {

/// One non-zero entry of a sample's input.
struct Event {
  std::int32_t step = 0;
  /// The flat index among the step's inputs.
  std::int32_t channel = 0;
  float value = 1;

  bool operator==(const Event&) const = default;
};

/// Input held as events, so that its size follows the spikes and not steps x channels.
struct EventInput {
  std::int64_t steps = 0;
  /// Each sample's events in order of step. Events at one step and channel add up.
  std::vector<std::span<const Event>> samples;
};

/// An array [time, batch, ...] of any element type, in the host's memory or the learner's GPU's; or
/// events.
using Input = std::variant<TensorView, EventInput, DeviceTensor>;

/// Sequences to learn from. It only views its arrays, which must outlive the call.
struct Batch {
  Input inputs;
  /// [time, batch, ...], or [batch, ...] to apply at every unmasked step.
  std::optional<TensorView> targets;
  /// [time, batch]: the weight of each step's loss. Targets under a weight of 0 are ignored.
  std::optional<TensorView> mask;
  /// Says whether targets have a time axis, where their shape fits both readings.
  std::optional<bool> per_step;
};

}  // namespace spiketrace
