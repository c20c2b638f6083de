#pragma once

#include <cstdint>

namespace spiketrace {

/// Begins to fetch entries that are wanted soon, where the processor could not foresee it.
template <class T>
void prefetch(const T* first, std::int64_t count) {
  constexpr std::int64_t kInCacheLine = 64 / sizeof(T);
  for (std::int64_t k = 0; k < count; k += kInCacheLine) __builtin_prefetch(first + k);
}

}  // namespace spiketrace
