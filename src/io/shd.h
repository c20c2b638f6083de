#pragma once

#include <filesystem>

#include "io/binning.h"
#include "io/dataset.h"
#include "io/file.h"

// HDF5 in the layout of the Spiking Heidelberg Digits: `spikes/times` and `spikes/units` hold one
// variable-length array for each sample, and `labels` one number.
namespace spiketrace::io {

bool is_hdf5(const InputFile& file);

Sequences read_shd_spikes(const std::filesystem::path& path, const Binning& binning);
Tensor read_shd_labels(const std::filesystem::path& path);

}  // namespace spiketrace::io
