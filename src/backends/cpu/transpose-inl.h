// Transposes a matrix. Highway includes this file once for each instruction set.

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace spiketrace::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

#if HWY_TARGET != HWY_SCALAR
/// Four entries from each of four rows `stride` apart, and from the next four, and so on.
template <class D>
HWY_INLINE hn::Vec<D> load_fours(D d, const float* in, std::int64_t stride) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(d, in);
  } else {
    const hn::Half<D> half;
    const float* const upper = in + hn::MaxLanes(half) * stride;
    return hn::Combine(d, load_fours(half, upper, stride), load_fours(half, in, stride));
  }
}

/// Writes one vector in each of four rows of `out`. Each 128 bits are a square of their own.
template <class D>
HWY_INLINE void transpose_squares(D d, const float* in, std::int64_t stride, float* out,
                                  std::int64_t columns) {
  const auto a = load_fours(d, in, stride);
  const auto b = load_fours(d, in + stride, stride);
  const auto c = load_fours(d, in + 2 * stride, stride);
  const auto e = load_fours(d, in + 3 * stride, stride);
  const auto low_ac = hn::InterleaveLower(d, a, c);
  const auto low_be = hn::InterleaveLower(d, b, e);
  const auto high_ac = hn::InterleaveUpper(d, a, c);
  const auto high_be = hn::InterleaveUpper(d, b, e);
  hn::StoreU(hn::InterleaveLower(d, low_ac, low_be), d, out);
  hn::StoreU(hn::InterleaveUpper(d, low_ac, low_be), d, out + columns);
  hn::StoreU(hn::InterleaveLower(d, high_ac, high_be), d, out + 2 * columns);
  hn::StoreU(hn::InterleaveUpper(d, high_ac, high_be), d, out + 3 * columns);
}
#endif

/// In bands narrow enough that the lines being read stay in the cache, even on one of its sets.
template <class T>
void transpose(const T* in, T* out, std::int64_t rows, std::int64_t columns, std::int64_t stride) {
  constexpr std::int64_t kBand = 8;
  for (std::int64_t first = 0; first < columns; first += kBand) {
    const std::int64_t end = std::min(columns, first + kBand);
    std::int64_t r = 0;
#if HWY_TARGET != HWY_SCALAR
    if constexpr (std::is_same_v<T, float>) {
      const hn::CappedTag<T, kBand> d;
      for (; r + 4 <= rows && end == first + kBand; r += 4) {
        for (std::int64_t c = first; c < end; c += hn::MaxLanes(d))
          transpose_squares(d, in + c * stride + r, stride, out + r * columns + c, columns);
      }
    }
#endif
    for (std::int64_t c = first; c < end; ++c) {
#pragma GCC unroll 4
      for (std::int64_t k = r; k < rows; ++k) out[k * columns + c] = in[c * stride + k];
    }
  }
}

}  // namespace spiketrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
