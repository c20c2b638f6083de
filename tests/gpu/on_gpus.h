#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include "spiketrace/runtime/devices.h"

namespace spiketrace::test {

/// Those present, or only SPIKETRACE_TEST_DEVICE. With that, and in CI, it is a failure if there is
/// none.
inline std::vector<std::string> gpu_names() {
  const char* const wanted = std::getenv("SPIKETRACE_TEST_DEVICE");
  std::vector<std::string> names;
  for (const DeviceInfo& device : list_devices()) {
    if (device.available && device.name != "cpu" && (wanted == nullptr || device.name == wanted))
      names.push_back(device.name);
  }
  const bool is_required = wanted != nullptr || std::getenv("CI") != nullptr;
  EXPECT_TRUE(!names.empty() || !is_required)
      << "this run needs " << (wanted != nullptr ? wanted : "an OpenCL device");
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

/// Sets a variable of the environment while it lives. Null unsets it.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    set(value);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { set(before_ ? before_->c_str() : nullptr); }

 private:
  void set(const char* value) const {
    value != nullptr ? setenv(name_, value, 1) : unsetenv(name_);
  }

  const char* name_;
  std::optional<std::string> before_;
};

}  // namespace spiketrace::test
