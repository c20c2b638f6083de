#pragma once

#include <filesystem>
#include <optional>

#include "data/sequences.h"

// Samples that are the rows of an array [samples, time, channels].
namespace spiketrace::data {

/// Whether the file is such an array, in .npy, .npz or IDX.
bool holds_array(const std::filesystem::path& path);
/// It adds to `options` the range that an encoding takes from the data.
OpenSamples open_array(const std::filesystem::path& path, DatasetOptions& options,
                       const Share& share);
/// Those that a .npz file has beside it.
std::optional<Tensor> read_array_labels(const std::filesystem::path& path);

}  // namespace spiketrace::data
