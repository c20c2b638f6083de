#pragma once

#include <optional>

#include "runtime/device.h"

namespace spiketrace::cpu {

/// By default it has a thread for each available core.
std::unique_ptr<Device> open_device(std::optional<int> threads = {});

/// The instruction set, and how programs run on it, such as "AVX2, generated code".
std::string describe_kernels();

}  // namespace spiketrace::cpu
