#pragma once

#include "runtime/device.h"
#include "spiketrace/runtime/devices.h"

namespace spiketrace {

std::unique_ptr<Device> open_device(const DeviceOptions& options);

}  // namespace spiketrace
