#pragma once

#include <filesystem>

#include "spiketrace/learn/learner.h"

namespace spiketrace {

/// Writes all that `learner` holds as a safetensors file. A write that fails or is killed leaves
/// the earlier file whole. A loaded learner keeps the rest of its file, such as the binning and the
/// classes; but once it has been used or changed, its run can no longer be resumed from it.
void save(const Learner& learner, const std::filesystem::path& path);

/// Reads what `save` or `spiketrace train` wrote, in this release or an earlier one.
Learner load(const std::filesystem::path& path, const DeviceOptions& device = {});

}  // namespace spiketrace
