#pragma once

#include <filesystem>
#include <vector>

#include "data/sequences.h"
#include "data/sets/intervals.h"

// Samples that are recordings of events, or intervals of them.
namespace spiketrace::data {

struct RecordingFile {
  std::filesystem::path path;
  /// A sample for each. With none, the whole recording is one.
  std::vector<Interval> intervals;
  /// Its times run from when a camera was switched on, though its format does not say so.
  bool has_camera_clock = false;
};

/// It adds the sensor and the layout to `options`.
OpenSamples open_recordings(std::vector<RecordingFile> files, DatasetOptions& options,
                            const Share& share);

/// Gives `facts` the roles of the recording's columns, if it is a table.
void show_event_columns(const std::filesystem::path& path, const RecordingOptions& options,
                        InputFacts& facts);

}  // namespace spiketrace::data
