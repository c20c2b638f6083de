#pragma once

#include "backends/gpu/driver.h"

namespace spiketrace::gpu {

/// Bytes of the host, on their way to or from a device.
struct Staged {
  std::span<std::byte> bytes() const { return {data.get(), static_cast<std::size_t>(size)}; }

  std::shared_ptr<std::byte> data;
  std::int64_t size = 0;
};

/// Deals out pinned memory. To pin takes longer than a copy does, so pieces are cut from one slab,
/// which is used again from its start once nobody holds any.
class Staging {
 public:
  /// Anything larger is rare, and gets ordinary memory.
  static constexpr std::int64_t kMostPinned = 64 << 20;

  explicit Staging(std::shared_ptr<Driver> driver) : driver_(std::move(driver)) {}

  /// In ordinary memory, for a copy that will not come again.
  static Staged unpinned(std::int64_t bytes);
  /// Its content is arbitrary.
  Staged take(std::int64_t bytes);

 private:
  std::shared_ptr<Driver> driver_;
  Staged slab_;
  std::int64_t used_ = 0;
};

}  // namespace spiketrace::gpu
