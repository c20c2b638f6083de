#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "spiketrace/io/dataset.h"
#include "spiketrace/learn/batch.h"

namespace spiketrace::data {

/// Passes one sample's input to `visit`, a block of steps at a time. A recording or a series takes
/// constant memory. `options.inputs` must be set.
void stream_input(const std::filesystem::path& path, const DatasetOptions& options,
                  const std::function<void(const Input&)>& visit,
                  const std::function<void(const std::string&)>& note,
                  const std::function<void(const std::string&)>& warn);

}  // namespace spiketrace::data
