#include "backends/gpu/staging.h"

#include <algorithm>
#include <utility>

namespace spiketrace::gpu {

Staged Staging::unpinned(std::int64_t bytes) {
  const auto plain = std::make_shared<std::vector<std::byte>>(bytes);
  return {{plain, plain->data()}, bytes};
}

Staged Staging::take(std::int64_t bytes) {
  constexpr std::int64_t kLeastSlab = 1 << 20;
  constexpr std::int64_t kAlignment = 64;
  if (bytes > kMostPinned) return unpinned(bytes);
  if (slab_.data.use_count() == 1) used_ = 0;
  if (!slab_.data || used_ + bytes > slab_.size) {
    const std::int64_t size = std::clamp(2 * (slab_.size + bytes), kLeastSlab, 2 * kMostPinned);
    const auto unpin = [driver = driver_](std::byte* memory) { driver->unpin(memory); };
    slab_ = {};
    slab_ = {{driver_->pin(size), unpin}, size};
    used_ = 0;
  }
  const std::int64_t end = (used_ + bytes + kAlignment - 1) / kAlignment * kAlignment;
  return {{slab_.data, slab_.data.get() + std::exchange(used_, end)}, bytes};
}

}  // namespace spiketrace::gpu
