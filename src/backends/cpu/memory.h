#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "runtime/program.h"

namespace spiketrace::cpu {

/// Rows of reals start on a cache line and are padded to one, so kernels may use whole vectors.
inline constexpr std::int64_t kLine = 64;

/// What can be counted on to stay in a core's two nearest caches.
inline constexpr std::int64_t kFirstCacheBytes = 32 << 10;
inline constexpr std::int64_t kSecondCacheBytes = 512 << 10;

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return divide_up(a, b) * b; }

/// The bytes from one row to the next.
std::int64_t padded_row_bytes(const RowFormat& format, DType dtype);

/// The bytes of this many rows. A size that no machine has is refused.
std::int64_t bytes_for(std::int64_t samples, std::int64_t steps, std::int64_t row);

/// How much a device holds.
struct MemoryUse {
  std::atomic<std::int64_t> current = 0;
  std::atomic<std::int64_t> peak = 0;
};

/// Aligned memory that only grows.
class Memory {
 public:
  explicit Memory(MemoryUse& use) : data_(nullptr, {&use}) {}

  /// At least `count` elements. Growing loses the contents and gives zeros.
  template <class T = std::byte>
  T* reserve(std::int64_t count) {
    const std::int64_t bytes = count * static_cast<std::int64_t>(sizeof(T));
    if (bytes > size()) grow(bytes);
    return reinterpret_cast<T*>(data_.get());
  }
  std::byte* data() const { return data_.get(); }
  std::int64_t size() const { return data_ ? data_.get_deleter().bytes : 0; }

 private:
  struct Release {
    void operator()(std::byte* data) const;
    MemoryUse* use;
    std::int64_t bytes = 0;
  };
  void grow(std::int64_t bytes);

  std::unique_ptr<std::byte, Release> data_;
};

}  // namespace spiketrace::cpu
