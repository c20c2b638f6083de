#pragma once

#include "runtime/device.h"

namespace spiketrace::cpu {

std::unique_ptr<Device> open_device(int threads);

/// The instruction set that the kernels use on this processor, such as "AVX2".
std::string instruction_set();

}  // namespace spiketrace::cpu
