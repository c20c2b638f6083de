#pragma once

#include "runtime/device.h"
#include "spiketrace/runtime/devices.h"

namespace spiketrace {

std::unique_ptr<Device> open_device(const DeviceOptions& options);

/// A copy, on the same GPU, of a tensor that a learner made.
DeviceTensor duplicate(const DeviceTensor& tensor);

}  // namespace spiketrace
