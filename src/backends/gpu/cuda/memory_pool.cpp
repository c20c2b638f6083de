#include "backends/gpu/cuda/memory_pool.h"

namespace spiketrace::gpu::cuda {

std::optional<Address> MemoryPool::allocate(std::int64_t bytes) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto spare = spares_.extract(bytes)) {
      spare_bytes_ -= bytes;
      return spare.mapped();
    }
  }
  Address memory = 0;
  int status = api().cuMemAlloc_v2(&memory, bytes);
  if (status == kOutOfMemory) {
    free_spares();
    status = api().cuMemAlloc_v2(&memory, bytes);
  }
  if (status == kOutOfMemory) return std::nullopt;
  require(status, "allocate memory");
  const std::scoped_lock lock(mutex_);
  sizes_[memory] = bytes;
  return memory;
}

void MemoryPool::release(Address memory) noexcept {
  constexpr std::int64_t kMostSpareBytes = 256 << 20;
  constexpr std::size_t kMostSpares = 256;
  std::unique_lock lock(mutex_);
  const std::int64_t bytes = sizes_[memory];
  spares_.emplace(bytes, memory);
  spare_bytes_ += bytes;
  const bool is_too_much = spare_bytes_ > kMostSpareBytes || spares_.size() > kMostSpares;
  lock.unlock();
  if (is_too_much) free_spares();
}

void MemoryPool::free_spares() noexcept {
  const std::scoped_lock lock(mutex_);
  for (const auto& [bytes, memory] : spares_) {
    api().cuMemFree_v2(memory);
    sizes_.erase(memory);
  }
  spares_.clear();
  spare_bytes_ = 0;
}

}  // namespace spiketrace::gpu::cuda
