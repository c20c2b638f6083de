#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "data/dataset.h"

namespace spiketrace::data {

/// Reads the labels of `inputs` from .npy, or from text with a row for each sample. `inputs` gains
/// what there is to say of that file.
Tensor read_labels_file(const std::filesystem::path& path, Sequences& inputs,
                        std::vector<std::string>& classes, std::optional<TargetKind> kind);

}  // namespace spiketrace::data
