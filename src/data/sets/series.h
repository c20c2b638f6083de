#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "data/sequences.h"
#include "data/targets.h"

// Samples that are tables with a row for each step.
namespace spiketrace::data {

/// Whether the file has a row of values for each step, and is no recording of events.
bool holds_series(const std::filesystem::path& path, const DatasetOptions& options);

// Each adds to `options` what it takes from the data: names, classes and an encoding's range.

/// A sample for each file.
OpenSamples open_series(const std::vector<std::filesystem::path>& files, DatasetOptions& options,
                        const Share& share);
/// Cuts one series that has a label in each row into samples. Nothing if it has no such column.
std::optional<LabelledSequences> cut_series(const std::filesystem::path& path,
                                            DatasetOptions& options, std::optional<TargetKind> kind,
                                            const Share& share);

}  // namespace spiketrace::data
