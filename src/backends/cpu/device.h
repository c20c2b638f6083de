#pragma once

#include "runtime/device.h"

namespace spiketrace::cpu {

std::unique_ptr<Device> open_device(int threads);

/// The instruction set, and how programs run on it, such as "AVX2, generated code".
std::string describe_kernels();

}  // namespace spiketrace::cpu
