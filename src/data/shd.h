#pragma once

#include <filesystem>

#include "data/binning.h"
#include "data/dataset.h"

// HDF5 in the layout of the Spiking Heidelberg Digits: `spikes/times` and `spikes/units` hold one
// variable-length array for each sample, and `labels` one number.
namespace spiketrace::data {

Sequences read_shd_spikes(const std::filesystem::path& path, const Binning& binning,
                          const RecordingOptions& options);
Tensor read_shd_labels(const std::filesystem::path& path);

}  // namespace spiketrace::data
