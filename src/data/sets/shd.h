#pragma once

#include <filesystem>

#include "data/sequences.h"

// HDF5 in the layout of the Spiking Heidelberg Digits: `spikes/times` and `spikes/units` hold one
// variable-length array for each sample, and `labels` one number.
namespace spiketrace::data {

OpenSamples open_shd(const std::filesystem::path& path, const DatasetOptions& options,
                     const Share& share);
Tensor read_shd_labels(const std::filesystem::path& path);

}  // namespace spiketrace::data
