// The machine's widest vectors, and rows of them. Lanes past a row's width stay zero.

#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numbers>
#include <type_traits>
#include <utility>

#ifdef __AVX__
#include <immintrin.h>
#endif

#include "sizes.h"

namespace floors {

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64, kRegisters = 32;
#elif defined(__AVX__)
constexpr int kVectorBytes = 32, kRegisters = 16;
#else
constexpr int kVectorBytes = 16, kRegisters = 16;
#endif
constexpr int kLanes = kVectorBytes / sizeof(Real);
constexpr bool kIsSingle = std::is_same_v<Real, float>;

using Vector = Real __attribute__((vector_size(kVectorBytes)));
using Integers = decltype(Vector{} > Vector{});

template <int kWidth>
struct Row {
  static constexpr int kVectors = divide_up(kWidth, kLanes);

  Real& operator[](int j) { return reinterpret_cast<Real*>(vectors)[j]; }
  Real operator[](int j) const { return reinterpret_cast<const Real*>(vectors)[j]; }

  Vector vectors[kVectors];
};

inline Vector splat(Real x) { return x - Vector{}; }

inline Vector larger(Vector a, Vector b) { return a > b ? a : b; }

inline Vector lane_numbers() {
  Vector numbers{};
  for (int lane = 0; lane < kLanes; ++lane) numbers[lane] = lane;
  return numbers;
}

/// A bit for each lane in which a > b.
inline unsigned bits_above(Vector a, Vector b) {
#if defined(__AVX512F__)
  return kIsSingle ? _mm512_cmp_ps_mask(__m512(a), __m512(b), _CMP_GT_OQ)
                   : _mm512_cmp_pd_mask(__m512d(a), __m512d(b), _CMP_GT_OQ);
#elif defined(__AVX__)
  return kIsSingle ? _mm256_movemask_ps(__m256(a > b)) : _mm256_movemask_pd(__m256d(a > b));
#else
  unsigned bits = 0;
  for (int lane = 0; lane < kLanes; ++lane) bits |= (a[lane] > b[lane] ? 1U : 0U) << lane;
  return bits;
#endif
}

/// Combines all lanes, and gives the result in each.
template <int kDistance = kLanes / 2>
Vector across_lanes(Vector x, const auto& combine) {
  if constexpr (kDistance == 0) {
    return x;
  } else {
    const auto exchanged = [x]<int... kLane>(std::integer_sequence<int, kLane...>) {
      return __builtin_shufflevector(x, x, (kLane ^ kDistance)...);
    }(std::make_integer_sequence<int, kLanes>());
    return across_lanes<kDistance / 2>(combine(x, exchanged), combine);
  }
}

/// exp(rate x), where that is at most 1: a power of two times a short series.
inline Vector decay(double rate, Vector x) {
  constexpr int kDegree = kIsSingle ? 6 : 13;
  constexpr int kMantissaBits = kIsSingle ? 23 : 52;
  const Vector power = larger(x * Real(rate * std::numbers::log2e), splat(-100));
  const Integers whole = __builtin_convertvector(power - Real(0.5), Integers);
  const Vector fraction = power - __builtin_convertvector(whole, Vector);

  double coefficients[kDegree + 1] = {1};
#pragma GCC unroll 16
  for (int n = 1; n <= kDegree; ++n) coefficients[n] = coefficients[n - 1] * std::numbers::ln2 / n;
  Vector series = splat(coefficients[kDegree]);
#pragma GCC unroll 16
  for (int n = kDegree - 1; n >= 0; --n) series = series * fraction + Real(coefficients[n]);
  return std::bit_cast<Vector>(std::bit_cast<Integers>(series) + (whole << kMantissaBits));
}

/// Cuts kCount vectors into even tiles of at most kMost, and calls `visit<size>(first)` for each.
template <int kCount, int kMost>
void for_each_tile(const auto& visit) {
  constexpr int kTiles = divide_up(kCount, kMost);
  constexpr int kSize = kCount / kTiles;
  constexpr int kInLargerTiles = kCount % kTiles * (kSize + 1);
  if constexpr (kInLargerTiles > 0) {
    for (int first = 0; first < kInLargerTiles; first += kSize + 1)
      visit.template operator()<kSize + 1>(first);
  }
  for (int first = kInLargerTiles; first < kCount; first += kSize)
    visit.template operator()<kSize>(first);
}

}  // namespace floors
