#pragma once

#include <cstdint>
#include <filesystem>

#include "data/step_clock.h"
#include "spiketrace/io/recording.h"

namespace spiketrace::data {

/// What one pass over a recording finds.
struct Summary {
  Summary(const std::filesystem::path& path, const RecordingOptions& options);

  /// The stated size, or else the least that holds the events.
  Sensor sensor() const { return info.sensor.value_or(reach); }

  RecordingInfo info;
  std::int64_t events = 0, on_events = 0;
  /// In microseconds, and as the file holds them.
  std::int64_t earliest = 0, latest = 0;
  StoredTime first_time, last_time;
  /// How far an event's time lies below that of one before it, at most.
  std::int64_t disorder = 0;
  Sensor reach{1, 1};
};

}  // namespace spiketrace::data
