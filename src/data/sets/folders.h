#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "data/sets/intervals_file.h"
#include "data/sets/recordings.h"

// The ways in which data sets lay their files out.
namespace spiketrace::data {

struct Listing {
  /// A sample for each interval.
  void add(const std::filesystem::path& recording, IntervalTable table);

  std::vector<RecordingFile> files;
  /// One for each sample.
  std::vector<std::string> labels;
  /// How the files were taken, where that is not plain.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

/// SpikingJelly cuts DVS128 Gesture's samples out of the long recordings, and leaves their times as
/// they were.
bool is_gesture_of_spikingjelly(const std::filesystem::path& folder);

/// A folder for each class; DVS128 Gesture as tonic has it; or recordings that each have their
/// intervals beside them, in NAME_labels.csv. It adds to `options` what the layout says of its
/// files.
Listing list_folder(const std::filesystem::path& folder, RecordingOptions& options);

/// The recordings that a text file names, a line each, if they have their intervals beside them.
std::optional<Listing> list_trials(const std::filesystem::path& path);

}  // namespace spiketrace::data
