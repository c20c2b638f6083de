#pragma once

#include <optional>
#include <string>
#include <vector>

#include "spiketrace/runtime/device_tensor.h"

namespace spiketrace {

struct DeviceOptions {
  /// "cpu", "cuda" or "opencl"; or one of several, such as "cuda:1".
  std::string name = "cpu";
  /// Every available core when not given. On a GPU, the size of a work-group. It never changes a
  /// result.
  std::optional<int> threads;
  /// On a GPU, makes an error of any copy or wait within a block, and of any fallback to the CPU.
  bool require_device = false;
};

struct DeviceInfo {
  /// What DeviceOptions::name takes.
  std::string name;
  /// Of a device that is missing: why, and what to install.
  std::string description;
  bool available = true;
};

/// The devices that a learner can run on here, and each kind that is missing. To ask starts the
/// GPUs' drivers, which a child that is forked later cannot then use.
std::vector<DeviceInfo> list_devices();

Tensor to_host(const DeviceTensor& tensor);

}  // namespace spiketrace
