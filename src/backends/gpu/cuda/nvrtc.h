#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "backends/gpu/driver.h"

namespace spiketrace::gpu {

/// Adds folders in which to look for NVRTC, such as those that pip installs it to.
void add_nvrtc_folders(const std::vector<std::filesystem::path>& folders);

/// NVIDIA's compiler, chosen for one GPU and its driver.
class Nvrtc {
 public:
  /// It takes the one in CUDA_HOME if that can serve, and otherwise the newest that can. Both
  /// numbers are as CUDA gives them: 90 for sm_90, and 12040 for CUDA 12.4. Throws a ValueError
  /// that says what to install if there is none.
  Nvrtc(int architecture, int driver_version);

  /// Such as "sm_90, NVRTC 13.0".
  std::string describe() const;
  /// Machine code; or for a GPU that is newer than the compiler, PTX for the driver to finish.
  std::string compile(const std::string& source, Optimization optimization) const;

 private:
  struct Library;

  const Library* library_ = nullptr;
  int architecture_ = 0;
  bool gives_ptx_ = false;
};

}  // namespace spiketrace::gpu
