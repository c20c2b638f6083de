#pragma once

#include <string>
#include <string_view>

#include "backends/gpu/tuning.h"
#include "spiketrace/base/dtype.h"

namespace spiketrace::gpu {

/// A file of the folder `source`; or of the folder SPIKETRACE_GPU_SOURCES, if that has one so
/// named.
std::string source_file(std::string_view name);

/// The type `real`, and rows.cl.
std::string basic_library(DType dtype);
/// That, and all that the kernels of a program call.
std::string program_library(DType dtype, const Tuning& tuning);

}  // namespace spiketrace::gpu
