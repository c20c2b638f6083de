#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "data/dataset.h"

namespace spiketrace::data {

/// A file whose rows are about groups of samples, with a column for each of these logical atoms.
struct LabelledGroups {
  std::int64_t count = 0;
  std::vector<std::string> atoms;
};

/// Reads the labels of `inputs` from .npy, or from text with a row for each sample. `inputs` gains
/// what there is to say of that file.
Tensor read_labels_file(const std::filesystem::path& path, Sequences& inputs,
                        std::vector<std::string>& classes, std::optional<TargetKind> kind,
                        const std::optional<LabelledGroups>& groups = std::nullopt);

}  // namespace spiketrace::data
