#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <memory>

namespace spiketrace {

inline constexpr std::int64_t kHugePage = 2 << 20;

/// Call before the memory is first written. Spikes pick rows at random, which on small pages would
/// miss the address cache.
inline void prefer_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (std::align(kHugePage, kHugePage, data, bytes) != nullptr)
    madvise(data, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

}  // namespace spiketrace
