#pragma once

#include <filesystem>
#include <optional>

#include "io/binning.h"
#include "io/dataset.h"

namespace spiketrace::io {

/// Reads HDF5 in the layout of the Spiking Heidelberg Digits, or a .npy array [samples, time,
/// channels], told apart by their content. `labels` is a .npy file, which HDF5 can do without.
Dataset read_dataset(const std::filesystem::path& inputs,
                     const std::optional<std::filesystem::path>& labels, const Binning& binning,
                     std::optional<TargetKind> kind = std::nullopt);

}  // namespace spiketrace::io
