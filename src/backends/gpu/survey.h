#pragma once

#include "backends/gpu/workspace.h"
#include "runtime/device.h"

namespace spiketrace::gpu {

/// Looks for NaN and infinities in the device's own memory.
class Survey {
 public:
  explicit Survey(Workspace& workspace) : workspace_(workspace) {}

  /// See Device::are_sound.
  bool are_sound(std::span<const Watched> arrays, std::int64_t samples);

 private:
  Handle kernel_for(DType dtype);
  bool passes_trial(Handle kernel, DType dtype);
  void look_at(Handle kernel, const Watched& watched, std::int64_t samples);

  Workspace& workspace_;
  std::int64_t lanes_ = workspace_.fixed_lanes(128);
};

}  // namespace spiketrace::gpu
