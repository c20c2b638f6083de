#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "backends/gpu/cuda/calls.h"

namespace spiketrace::gpu::cuda {

/// Each call makes new arrays for its results, and the driver takes longer to make and free them
/// than a small model takes to run. So what is released is kept for the next of its size. The
/// context must be current in all calls.
class MemoryPool {
 public:
  /// Nothing if the memory is full.
  std::optional<Address> allocate(std::int64_t bytes);
  /// Any thread may call it. No work on the memory may be left.
  void release(Address memory) noexcept;
  void free_spares() noexcept;

 private:
  std::mutex mutex_;
  std::map<Address, std::int64_t> sizes_;
  std::multimap<std::int64_t, Address> spares_;
  std::int64_t spare_bytes_ = 0;
};

}  // namespace spiketrace::gpu::cuda
