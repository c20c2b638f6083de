#pragma once

#include <map>
#include <optional>

#include "backends/gpu/queue.h"
#include "runtime/device.h"

namespace spiketrace::gpu {

/// Looks for NaN and infinities in the device's own memory.
class Survey {
 public:
  explicit Survey(Queue& queue) : queue_(queue) {}
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;
  ~Survey() { queue_.settle(); }

  /// See Device::are_sound.
  bool are_sound(std::span<const Watched> arrays, std::int64_t samples);

 private:
  Kernels& kernels_for(DType dtype);
  std::int64_t lanes() const;

  Queue& queue_;
  std::map<DType, std::unique_ptr<Kernels>> kernels_;
  std::optional<Allocation> flag_;
};

}  // namespace spiketrace::gpu
