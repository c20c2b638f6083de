#pragma once

#include <filesystem>
#include <optional>

#include "io/binning.h"
#include "io/dataset.h"

namespace spiketrace::io {

/// Reads a file of samples, a folder for each class, or one recording or series. It adds to
/// `options` what it takes from the data.
Dataset read_dataset(const std::filesystem::path& path, DatasetOptions& options,
                     std::optional<TargetKind> kind = std::nullopt);

}  // namespace spiketrace::io
