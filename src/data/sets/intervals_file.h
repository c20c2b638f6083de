#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "data/sets/intervals.h"

// Tables of labelled intervals, with a column each for the start, the end and the label.
namespace spiketrace::data {

struct IntervalTable {
  std::vector<Interval> intervals;
  /// How the labels were taken, where that is not plain.
  std::optional<std::string> note;
  std::vector<std::string> warnings;
};

/// Whether the file is text whose header names a start and an end.
bool lists_intervals(const std::filesystem::path& path);

/// Under DVS128 Gesture's header, classes count from 1, and are given as counted from 0.
IntervalTable read_intervals(const std::filesystem::path& path);

/// The trials of an NWB file.
IntervalTable read_unlabelled_trials(const std::filesystem::path& path);
/// The same, with the labels in one of their columns. Those may be codes, such as -1 and 1, or 90
/// and 270. If `classes` is not null and is empty, it is then given those, as names.
IntervalTable read_trials(const std::filesystem::path& path,
                          const std::optional<std::string>& label_column,
                          std::vector<std::string>* classes);

}  // namespace spiketrace::data
