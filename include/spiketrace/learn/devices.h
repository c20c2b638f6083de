#pragma once

#include <string>
#include <vector>

namespace spiketrace {

struct DeviceInfo {
  /// What DeviceOptions::name takes.
  std::string name;
  std::string description;
};

/// The devices that a learner can run on here.
std::vector<DeviceInfo> list_devices();

}  // namespace spiketrace
