#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "data/recordings/frame.h"
#include "data/recordings/summary.h"
#include "data/sample.h"

namespace spiketrace::data {

/// The events with start <= t < end, in microseconds on their recording's clock.
struct Interval {
  /// From times in units of so many microseconds. `place` says where they stand, for errors.
  static Interval of(double start, double end, double unit, std::string label,
                     const std::string& place);

  std::int64_t start = 0, end = 0;
  std::string label;
};

/// Gives `take` a sample for each interval, with step 0 at its start, and returns any warnings.
/// Intervals may overlap, and come in any order.
std::vector<std::string> cut_intervals(const std::filesystem::path& path,
                                       const RecordingOptions& options, const Summary& summary,
                                       const Frame& frame, std::span<const Interval> intervals,
                                       const SampleSource::Take& take);

}  // namespace spiketrace::data
