#pragma once

#include "backends/gpu/workspace.h"
#include "runtime/device.h"

namespace spiketrace::gpu {

/// It is compiled and tried before its first launch, and runs on the CPU if the device cannot.
std::unique_ptr<Executable> make_executable(const Program& program, Workspace& workspace);

}  // namespace spiketrace::gpu
