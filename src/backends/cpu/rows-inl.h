// Plain loops over unaligned rows. Highway includes this file once for each instruction set.

#include <cstdint>
#include <limits>

#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace spiketrace::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
T sum_row(const T* x, std::int64_t size) {
  const hn::ScalableTag<T> d;
  constexpr std::int64_t kLanes = hn::MaxLanes(d);
  // Halving keeps the rounding error of a long row near that of a short one.
  if (size > 256 * kLanes) {
    const std::int64_t half = size / (2 * kLanes) * kLanes;
    return sum_row(x, half) + sum_row(x + half, size - half);
  }
  auto sums = hn::Zero(d);
  std::int64_t i = 0;
  for (; i + kLanes <= size; i += kLanes) sums = hn::Add(sums, hn::LoadU(d, x + i));
  T rest = 0;
  for (; i < size; ++i) rest += x[i];
  return hn::GetLane(hn::SumOfLanes(d, sums)) + rest;
}

template <class T>
T row_maximum(const T* x, std::int64_t size) {
  const hn::ScalableTag<T> d;
  constexpr std::int64_t kLanes = hn::MaxLanes(d);
  auto best = hn::Set(d, x[0]);
  auto has_nan = hn::IsNaN(best);
  const auto take = [&](auto v) HWY_ATTR {
    best = hn::Max(best, v);
    has_nan = hn::Or(has_nan, hn::IsNaN(v));
  };
  if (size < kLanes) {
    for (std::int64_t i = 1; i < size; ++i) take(hn::Set(d, x[i]));
  } else {
    for (std::int64_t i = 0; i + kLanes < size; i += kLanes) take(hn::LoadU(d, x + i));
    take(hn::LoadU(d, x + size - kLanes));
  }
  return hn::AllFalse(d, has_nan) ? hn::GetLane(hn::MaxOfLanes(d, best))
                                  : std::numeric_limits<T>::quiet_NaN();
}

template <class T>
void multiply_row(const T* a, const T* x, std::int64_t size, T* to, bool accumulate) {
  const hn::ScalableTag<T> d;
  constexpr std::int64_t kLanes = hn::MaxLanes(d);
  std::int64_t i = 0;
  for (; i + kLanes <= size; i += kLanes) {
    const auto before = accumulate ? hn::LoadU(d, to + i) : hn::Zero(d);
    hn::StoreU(hn::MulAdd(hn::LoadU(d, a + i), hn::LoadU(d, x + i), before), d, to + i);
  }
  for (; i < size; ++i) to[i] = a[i] * x[i] + (accumulate ? to[i] : 0);
}

}  // namespace spiketrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
