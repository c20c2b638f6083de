#pragma once

#include <filesystem>
#include <optional>

#include "data/binning.h"
#include "data/dataset.h"

namespace spiketrace::data {

// Each adds to `options` what it takes from the data.

/// Reads any of the layouts of docs/data-sets.md.
LabelledSequences read_labelled(const std::filesystem::path& path, DatasetOptions& options,
                                std::optional<TargetKind> kind = std::nullopt,
                                const Share& share = {});
/// The same, for data that must have labels.
Dataset read_dataset(const std::filesystem::path& path, DatasetOptions& options,
                     std::optional<TargetKind> kind = std::nullopt, const Share& share = {});

/// Whether the file holds many samples, as SHD's HDF5 or as an array.
bool holds_samples(const std::filesystem::path& path, const RecordingOptions& options);
OpenSamples open_samples(const std::filesystem::path& path, DatasetOptions& options,
                         const Share& share = {});

}  // namespace spiketrace::data
