#pragma once

#include <gtest/gtest.h>

#include "gpu/cases.h"

namespace spiketrace::test {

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
