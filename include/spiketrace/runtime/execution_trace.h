#pragma once

#include <cstdint>

namespace spiketrace {

/// What a device did during one call.
struct ExecutionTrace {
  /// Programs run: one for each block of steps, and some for each weight update.
  std::int64_t launches = 0;
  /// Non-zero inputs that products took one at a time.
  std::int64_t events = 0;
  /// Rows that products took by the event path, and by the dense one.
  std::int64_t event_rows = 0;
  std::int64_t dense_rows = 0;
  /// The most memory that the device held at once.
  std::int64_t peak_bytes = 0;

  bool operator==(const ExecutionTrace&) const = default;
};

}  // namespace spiketrace
