#pragma once

#include <functional>

#include "runtime/device.h"

namespace spiketrace::gpu {

using Allocator = std::function<std::unique_ptr<Array>(const ArrayShape&)>;

/// Tries a program that a driver has compiled on a few made-up rows, and says whether it gives
/// what the CPU gives. `allocate` makes the arrays that `tried` takes.
bool agrees_with_cpu(const Program& program, Executable& tried, const Allocator& allocate);

}  // namespace spiketrace::gpu
