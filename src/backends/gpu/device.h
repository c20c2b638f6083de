#pragma once

#include <optional>

#include "backends/gpu/driver.h"
#include "runtime/device.h"

namespace spiketrace::gpu {

/// `lanes` is the size of every work-group. With `require_device`, a copy or wait inside a block,
/// or a block on the CPU, is an error.
std::unique_ptr<Device> open_device(const std::shared_ptr<Driver>& driver, std::optional<int> lanes,
                                    bool require_device);

}  // namespace spiketrace::gpu
