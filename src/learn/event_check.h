#pragma once

#include <cstdint>
#include <span>

#include "spiketrace/learn/batch.h"

namespace spiketrace {

/// What one sample's events are like.
struct EventFindings {
  /// The first that is out of order, out of range or not finite, if any is.
  const Event* unsound = nullptr;
  /// Whether each step's are in order of channel, with one for each, and none is 0.
  bool is_list = true;
};

EventFindings inspect_events(std::span<const Event> events, std::int64_t steps,
                             std::int64_t channels);

}  // namespace spiketrace
