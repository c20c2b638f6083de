// Event-driven and dense products. Highway includes this file once for each instruction set.

#include <algorithm>

#include "events/kernels/kernels.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace spiketrace::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr bool kHasManyRegisters = HWY_ARCH_X86 != 0 && HWY_TARGET <= HWY_AVX3;
inline constexpr std::int64_t kPlainRowBytes = kHasManyRegisters ? 4 * kPanelBytes : kPanelBytes;

template <class T>
void add_row(const T* x, std::int64_t size, T* to) {
  const hn::ScalableTag<T> d;
  constexpr std::int64_t kLanes = hn::MaxLanes(d);
  std::int64_t i = 0;
  for (; i + kLanes <= size; i += kLanes)
    hn::StoreU(hn::Add(hn::LoadU(d, to + i), hn::LoadU(d, x + i)), d, to + i);
  for (; i < size; ++i) to[i] += x[i];
}

/// Writes the first `count` lanes of a sum, or all of them, or adds them to what is there.
template <class T>
HWY_INLINE void store_sum(hn::Vec<hn::ScalableTag<T>> sum, std::int64_t count, T* to,
                          bool accumulate) {
  const hn::ScalableTag<T> d;
  if (count >= static_cast<std::int64_t>(hn::MaxLanes(d))) {
    hn::StoreU(accumulate ? hn::Add(hn::LoadU(d, to), sum) : sum, d, to);
  } else if constexpr (kHasManyRegisters) {
    const auto first = hn::FirstN(d, count);
    hn::BlendedStore(accumulate ? hn::Add(hn::MaskedLoad(first, d, to), sum) : sum, first, d, to);
  } else {
    HWY_ALIGN T lanes[hn::MaxLanes(d)];
    hn::Store(sum, d, lanes);
    for (std::int64_t i = 0; i < count; ++i) to[i] = accumulate ? to[i] + lanes[i] : lanes[i];
  }
}

/// Some adjacent columns, which are summed in registers. They lie in one panel, or begin one.
template <class T>
struct Strip {
  static constexpr hn::ScalableTag<T> kTag{};
  static constexpr std::int64_t kLanes = hn::MaxLanes(kTag);
  using Vector = hn::Vec<hn::ScalableTag<T>>;

  Strip(const Panels<T>& matrix, std::int64_t first_column, std::int64_t most_vectors)
      : weights(matrix.data + first_column / Panels<T>::kColumns * matrix.panel_stride +
                first_column % Panels<T>::kColumns),
        row_stride(matrix.row_stride),
        panel_stride(matrix.panel_stride),
        first(first_column),
        columns(std::min(most_vectors * kLanes, matrix.columns - first_column)) {}

  std::int64_t vectors() const { return (columns + kLanes - 1) / kLanes; }

  template <int kVectors>
  HWY_INLINE void store(const Vector (&sums)[kVectors], T* out, bool accumulate) const {
#pragma GCC unroll 16
    for (int v = 0; v < kVectors; ++v) {
      const std::int64_t count = v + 1 < kVectors ? kLanes : columns - v * kLanes;
      store_sum(sums[v], count, out + first + v * kLanes, accumulate);
    }
  }

  const T* weights;
  std::int64_t row_stride, panel_stride;
  std::int64_t first;
  std::int64_t columns;
};

template <int kVectors, bool kWeighted, class T>
void event_strip(const EventRows<T> x, const Strip<T> strip, const ProductRows<T> out) {
  if constexpr (kVectors > 1 && kVectors <= 8) {
    if (strip.vectors() < kVectors) return event_strip<kVectors - 1, kWeighted>(x, strip, out);
  }
  constexpr auto d = Strip<T>::kTag;
  constexpr int kInPanel = Panels<T>::kColumns / Strip<T>::kLanes;
  for (std::int64_t r = 0; r < out.rows; ++r) {
    const std::uint32_t end = x.end[r];
    if (out.accumulate && x.begin[r] == end) continue;
    typename Strip<T>::Vector sums[kVectors];
#pragma GCC unroll 16
    for (int v = 0; v < kVectors; ++v) sums[v] = hn::Zero(d);
    for (std::uint32_t e = x.begin[r]; e < end; ++e) {
      const T* row = strip.weights + x.ids[e] * strip.row_stride;
#pragma GCC unroll 16
      for (int v = 0; v < kVectors; ++v) {
        if (v > 0 && v % kInPanel == 0) row += strip.panel_stride;
        // Or the compiler keeps an offset for each vector, and runs out of registers.
        asm("" : "+r"(row));
        const auto w = hn::LoadU(d, row + v % kInPanel * Strip<T>::kLanes);
        sums[v] = kWeighted ? hn::MulAdd(hn::Set(d, x.values[e]), w, sums[v]) : hn::Add(w, sums[v]);
      }
    }
    strip.store(sums, out.data + r * out.row_stride, out.accumulate);
  }
}

template <class T>
void event_product(const EventRows<T>& x, const Panels<T>& matrix, const ProductRows<T>& out) {
  constexpr std::int64_t kLanes = Strip<T>::kLanes;
  const auto multiply = [&]<int kVectors>(std::int64_t column) HWY_ATTR {
    const Strip<T> strip(matrix, column, kVectors);
    x.values != nullptr ? event_strip<kVectors, true>(x, strip, out)
                        : event_strip<kVectors, false>(x, strip, out);
    return kVectors * kLanes;
  };
  std::int64_t column = 0;
  if constexpr (kHasManyRegisters) {
    // Each list's end is a mispredicted branch, so fewer passes win while the panels stay cached.
    constexpr std::int64_t kCachedPanelBytes = 192 << 10;
    const bool is_cached = out.rows <= 8 || matrix.panel_stride * sizeof(T) <= kCachedPanelBytes;
    while (is_cached && column + 16 * kLanes <= matrix.columns)
      column += multiply.template operator()<16>(column);
    if (is_cached && column < matrix.columns) column += multiply.template operator()<8>(column);
  }
  while (column < matrix.columns)
    column += multiply.template operator()<std::min<int>(8, Panels<T>::kColumns / kLanes)>(column);
}

/// Takes rows kRows at a time, and hands the remainder to a smaller instance.
template <int kRows, int kVectors, class T>
void dense_strip(DenseRows<T> x, const Strip<T> strip, ProductRows<T> out) {
  constexpr auto d = Strip<T>::kTag;
  for (; out.rows >= kRows; out.rows -= kRows) {
    typename Strip<T>::Vector sums[kRows][kVectors];
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = hn::Zero(d);
    const T* column = x.data;
    const T* row = strip.weights;
    for (std::int64_t k = 0; k < x.columns;
         ++k, column += x.column_stride, row += strip.row_stride) {
#pragma GCC unroll 24
      for (int i = 0; i < kRows * kVectors; ++i) {
        const int r = i / kVectors;
        const int v = i % kVectors;
        sums[r][v] = hn::MulAdd(hn::Set(d, column[r * x.row_stride]),
                                hn::LoadU(d, row + v * Strip<T>::kLanes), sums[r][v]);
      }
    }
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r)
      strip.store(sums[r], out.data + r * out.row_stride, out.accumulate);
    x.data += kRows * x.row_stride;
    out.data += kRows * out.row_stride;
  }
  if constexpr (kRows > 1) {
    if (out.rows > 0) dense_strip<(kRows > 2 ? kRows - 2 : 1), kVectors>(x, strip, out);
  }
}

template <class T>
void dense_product(const DenseRows<T>& x, const Panels<T>& matrix, const ProductRows<T>& out) {
  // Twelve sums, two weights and one input fill the sixteen registers of AVX2. AVX-512 has twice
  // that.
  constexpr std::int64_t kLanes = Strip<T>::kLanes;
  std::int64_t column = 0;
  if constexpr (kHasManyRegisters) {
    for (; column + 4 * kLanes <= matrix.columns; column += 4 * kLanes)
      dense_strip<6, 4>(x, Strip<T>(matrix, column, 4), out);
  }
  for (; column < matrix.columns; column += 2 * kLanes) {
    const Strip<T> strip(matrix, column, 2);
    strip.vectors() == 2 ? dense_strip<6, 2>(x, strip, out) : dense_strip<6, 1>(x, strip, out);
  }
}

}  // namespace spiketrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
