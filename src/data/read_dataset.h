#pragma once

#include <filesystem>
#include <optional>

#include "data/binning.h"
#include "data/dataset.h"

namespace spiketrace::data {

/// Reads a file of samples, a folder for each class, or one recording or series. It adds to
/// `options` what it takes from the data.
Dataset read_dataset(const std::filesystem::path& path, DatasetOptions& options,
                     std::optional<TargetKind> kind = std::nullopt);
/// The same, less any labels.
Sequences read_inputs(const std::filesystem::path& path, DatasetOptions& options);

}  // namespace spiketrace::data
