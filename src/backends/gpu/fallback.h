#pragma once

#include "backends/gpu/queue.h"
#include "runtime/device.h"

namespace spiketrace::gpu {

/// Runs on the CPU a program whose ports are on the GPU. Each launch is counted, or refused.
std::unique_ptr<Executable> make_fallback(const Program& program, Queue& queue, std::string reason);

}  // namespace spiketrace::gpu
