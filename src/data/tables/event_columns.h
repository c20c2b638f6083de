#pragma once

#include <filesystem>
#include <optional>

#include "data/step_clock.h"
#include "data/tables/roles.h"
#include "data/tables/rows.h"
#include "spiketrace/io/recording.h"

namespace spiketrace::data {

/// Which of a table's columns make an event, and how.
struct EventColumns {
  /// By the options or the header. Nothing unless they name a time and a place.
  static std::optional<EventColumns> named(Rows& rows, const RecordingOptions& options);
  /// The same, or else by what the columns hold. It reads as many rows as that takes.
  static EventColumns inferred(Rows& rows, const RecordingOptions& options);

  SensorEvent event(const Rows& rows) const;
  /// The event's time, which `event` has checked, without rounding to microseconds.
  StoredTime time(const Rows& rows) const;
  std::vector<Role> roles(const Rows& rows) const;

  std::size_t t = 0, x = 0;
  std::optional<std::size_t> y, p;
  /// In one unit of time. Where that is not given, whole numbers are microseconds.
  std::optional<double> microseconds;
  int index_base = 0;
  /// The least value of p that means ON.
  int on = 1;
};

/// Whether the table lists events, and not a time series' steps.
bool lists_events(const std::filesystem::path& path, const RecordingOptions& options);

}  // namespace spiketrace::data
