#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "data/sets/recordings.h"

// The ways in which data sets lay their files out.
namespace spiketrace::data {

struct Listing {
  std::vector<RecordingFile> files;
  /// One for each sample.
  std::vector<std::string> labels;
  /// How the files were taken, where that is not plain.
  std::vector<std::string> notes;
};

/// A folder for each class; DVS128 Gesture as tonic has it; or recordings that each have their
/// intervals beside them, in NAME_labels.csv. It adds to `options` what the layout says of its
/// files.
Listing list_folder(const std::filesystem::path& folder, RecordingOptions& options);

/// The recordings that a text file names, a line each, if they have their intervals beside them.
std::optional<Listing> list_trials(const std::filesystem::path& path,
                                   const RecordingOptions& options);

/// One recording, to be cut.
Listing list_intervals(const std::filesystem::path& recording, std::vector<Interval> intervals);

}  // namespace spiketrace::data
