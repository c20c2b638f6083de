#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace spiketrace {

/// As stored, with no shift and no flip. A recording with one axis has its channel in x.
struct SensorEvent {
  /// In microseconds.
  std::int64_t t = 0;
  std::int32_t x = 0;
  std::uint16_t y = 0;
  /// 1 is ON, and 0 is OFF.
  std::uint16_t p = 0;

  bool operator==(const SensorEvent&) const = default;
};

struct Sensor {
  std::int64_t width = 0, height = 0;
};

/// How a sound becomes spikes. Each band of frequencies drives four channels, from quiet to loud.
struct Cochlea {
  std::int64_t bands = 64;
  /// In hertz, the centres of the first band and of the last.
  double low = 100;
  double high = 3700;

  bool operator==(const Cochlea&) const = default;
};

/// What a file may leave open.
struct RecordingOptions {
  /// "s", "ms", "us" or "ns".
  std::optional<std::string> time_unit;
  /// 1 where coordinates count from 1.
  std::optional<std::int64_t> index_base;
  /// Such as "x,y,p,t" or "t,channel". Any other name skips a column. For a time series, they
  /// replace the header, and "_" skips one.
  std::optional<std::string> columns;
  /// Which of an HDF5 file's recordings to read.
  std::int64_t sample = 0;
  /// Where the events are, in a .mat or HDF5 file that has several candidates: a name such as
  /// "spikes.times" or "prophesee/left", or a name for each column, as in "st,clu".
  std::optional<std::string> variable;
  /// For sounds. Without one, they get the defaults.
  std::optional<Cochlea> cochlea;
};

struct RecordingInfo {
  std::string format;
  /// If the file states it.
  std::optional<Sensor> sensor;
  /// Events have a channel, and neither y nor polarity.
  bool has_one_axis = false;
  /// Time 0 is when a camera was switched on, and not when the recording began.
  bool has_camera_clock = false;
  /// These grow as the file is read. One gives the byte at which a truncated file breaks off.
  std::vector<std::string> warnings;
};

/// Reads a file of events, in constant memory where its format allows. docs/formats.md lists the
/// formats.
class Recording {
 public:
  explicit Recording(const std::filesystem::path& path, const RecordingOptions& options = {});
  Recording(Recording&&) noexcept;
  Recording& operator=(Recording&&) noexcept;
  ~Recording();

  /// The next events, in the file's order. They last until the next call, and are none at the end.
  std::span<const SensorEvent> next();
  const RecordingInfo& info() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace spiketrace
