// Plain loops over unaligned rows. Highway includes this file once for each instruction set.

#include <algorithm>
#include <cstdint>
#include <limits>

#include "backends/cpu/machine.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace spiketrace::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Adds the upper half to the lower, and so on down.
template <class D>
HWY_INLINE hn::TFromD<D> add_lanes(D d, hn::Vec<D> x) {
  HWY_ALIGN hn::TFromD<D> lanes[hn::MaxLanes(d)];
  hn::Store(x, d, lanes);
#pragma GCC unroll 4
  for (std::size_t half = hn::MaxLanes(d) / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
    for (std::size_t k = 0; k < half; ++k) lanes[k] += lanes[k + half];
  }
  return lanes[0];
}

/// x86/rows.cpp adds in the same order.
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
  // Rows are followed by enough memory to read a whole vector.
  if (i < size)
    sums = hn::Add(sums, hn::IfThenElseZero(hn::FirstN(d, size - i), hn::LoadU(d, x + i)));
  return add_lanes(d, sums);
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
  // Adding 0 turns -0 into 0, which the order would otherwise decide.
  return hn::AllFalse(d, has_nan) ? hn::GetLane(hn::MaxOfLanes(d, best)) + 0
                                  : std::numeric_limits<T>::quiet_NaN();
}

/// Takes the columns from `j` on that `d` has lanes for. kStates is 0 where the number varies.
template <int kStates, class D, class T>
HWY_INLINE void read_and_decay_columns(D d, const TracePass<T>& pass, T* traces, T* sum,
                                       std::int64_t j) {
  const std::int64_t states = kStates > 0 ? kStates : pass.states;
  hn::Vec<D> held[std::max(kStates, 1)];
  const auto old = [&](std::int64_t c) HWY_ATTR {
    return kStates > 0 ? held[c] : hn::Load(d, pass.spare + c * hn::MaxLanes(d));
  };
  auto total = hn::LoadU(d, sum + j);
#pragma GCC unroll 4
  for (std::int64_t c = 0; c < states; ++c) {
    const auto trace = hn::LoadU(d, traces + c * pass.state_stride + j);
    if constexpr (kStates > 0) {
      held[c] = trace;
    } else {
      hn::Store(trace, d, pass.spare + c * hn::MaxLanes(d));
    }
    total = hn::MulAdd(hn::LoadU(d, pass.signals[c] + j), trace, total);
  }
  hn::StoreU(total, d, sum + j);
  if (pass.decays == nullptr) return;
#pragma GCC unroll 4
  for (std::int64_t a = 0; a < states; ++a) {
    auto next = hn::Zero(d);
#pragma GCC unroll 4
    for (std::int64_t c = 0; c < states; ++c)
      next = hn::MulAdd(hn::LoadU(d, pass.decays[a * states + c] + j), old(c), next);
    hn::StoreU(next, d, traces + a * pass.state_stride + j);
  }
}

template <int kStates, class T>
void read_and_decay_rows(const TracePass<T> pass) {
  const hn::ScalableTag<T> d;
  const hn::CappedTag<T, 4> few;
  constexpr std::int64_t kLanes = hn::MaxLanes(d);
  constexpr std::int64_t kFew = hn::MaxLanes(few);
  constexpr std::int64_t kRowsAhead = 2;
  for (std::int64_t i = 0; i < pass.rows; ++i) {
    T* const traces = pass.traces + i * pass.row_stride;
    T* const sum = pass.sum + i * pass.row_stride;
    std::int64_t j = 0;
    for (; j + kLanes <= pass.columns; j += kLanes) {
      for (int c = 0; c < kStates; ++c)
        __builtin_prefetch(traces + c * pass.state_stride + kRowsAhead * pass.row_stride + j);
      read_and_decay_columns<kStates>(d, pass, traces, sum, j);
    }
    for (; j + kFew <= pass.columns; j += kFew)
      read_and_decay_columns<kStates>(few, pass, traces, sum, j);
    for (; j < pass.columns; ++j)
      read_and_decay_columns<kStates>(hn::CappedTag<T, 1>(), pass, traces, sum, j);
  }
}

template <class T>
void read_and_decay(const TracePass<T>& pass) {
  switch (pass.states) {
    case 1: return read_and_decay_rows<1>(pass);
    case 2: return read_and_decay_rows<2>(pass);
    case 3: return read_and_decay_rows<3>(pass);
    case 4: return read_and_decay_rows<4>(pass);
    default: return read_and_decay_rows<0>(pass);
  }
}

}  // namespace spiketrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
