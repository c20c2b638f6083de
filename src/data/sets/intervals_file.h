#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/sets/intervals.h"

// A table of labelled intervals, with a column each for the start, the end and the label.
namespace spiketrace::data {

/// Whether the file is text whose header names a start and an end.
bool lists_intervals(const std::filesystem::path& path);

/// The times' unit is the header's, or else that of `options`. Under DVS128 Gesture's header,
/// classes count from 1, and are given as counted from 0. `notes` then gains a line that says so.
std::vector<Interval> read_intervals(const std::filesystem::path& path,
                                     const RecordingOptions& options,
                                     std::vector<std::string>& notes);

}  // namespace spiketrace::data
