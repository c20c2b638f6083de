#pragma once

#include <string>
#include <vector>

#include "spiketrace/runtime/device_tensor.h"

namespace spiketrace {

struct DeviceInfo {
  /// What DeviceOptions::name takes.
  std::string name;
  /// Of a device that is missing: why, and what to install.
  std::string description;
  bool available = true;
};

/// The devices that a learner can run on here, and each kind that is missing.
std::vector<DeviceInfo> list_devices();

Tensor to_host(const DeviceTensor& tensor);

}  // namespace spiketrace
