#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "spiketrace/runtime/devices.h"

namespace spiketrace::test {

/// Those present. In CI it is a failure if there is none.
inline std::vector<std::string> gpu_names() {
  std::vector<std::string> names;
  for (const DeviceInfo& device : list_devices()) {
    if (device.available && device.name != "cpu") names.push_back(device.name);
  }
  EXPECT_TRUE(!names.empty() || std::getenv("CI") == nullptr) << "CI needs an OpenCL device";
  return names;
}

/// Skips where there is neither CUDA nor OpenCL.
class OnGpus : public testing::Test {
 protected:
  void SetUp() override {
    gpus = gpu_names();
    if (gpus.empty()) GTEST_SKIP() << "no GPU device; install pocl-opencl-icd to test on the CPU";
  }

  std::vector<std::string> gpus;
};

}  // namespace spiketrace::test
