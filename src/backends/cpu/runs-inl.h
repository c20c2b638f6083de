// Moves many short runs, such as the channels of every other pixel. A call for each would cost more
// than its numbers do. Highway includes this file once for each instruction set, after
// machine-inl.h, which has `larger`.

#include <cstdint>

#include "backends/cpu/machine.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace spiketrace::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Takes all the runs, for as many of their entries from `j` on as vectors of `d` cover.
template <class D, class T>
HWY_INLINE void add_columns(D d, const T* in, T* out, const Runs runs, std::int64_t& j) {
  constexpr std::int64_t kLanes = hn::MaxLanes(D());
  const std::int64_t end = j + (runs.length - j) / kLanes * kLanes;
  for (std::int64_t r = 0; end > j && r < runs.count; ++r) {
    const T* const from = in + r * runs.in_stride;
    T* const to = out + r * runs.out_stride;
    for (std::int64_t k = j; k < end; k += kLanes)
      hn::StoreU(hn::LoadU(d, to + k) + hn::LoadU(d, from + k), d, to + k);
  }
  j = end;
}

/// Runs that are added must not overlap, or the vectors' width would change the order of a sum.
template <class T>
void add_runs(const T* in, T* out, const Runs& runs) {
  std::int64_t j = 0;
  add_columns(hn::CappedTag<T, 16>(), in, out, runs, j);
  add_columns(hn::CappedTag<T, 8>(), in, out, runs, j);
  add_columns(hn::CappedTag<T, 4>(), in, out, runs, j);
  add_columns(hn::CappedTag<T, 1>(), in, out, runs, j);
}

// The other kernels may do an entry twice. So they take the widest vector that a run has room for,
// and let the last one overlap the one before.

template <class T>
HWY_INLINE void with_widest_vector(std::int64_t length, const auto& visit) {
  if (length >= 16) return visit(hn::CappedTag<T, 16>());
  if (length >= 8) return visit(hn::CappedTag<T, 8>());
  if (length >= 4) return visit(hn::CappedTag<T, 4>());
  visit(hn::CappedTag<T, 1>());
}

template <class D>
HWY_INLINE void cover(D, std::int64_t length, const auto& visit) {
  constexpr std::int64_t kLanes = hn::MaxLanes(D());
  for (std::int64_t j = 0; j < length - kLanes; j += kLanes) visit(j);
  visit(length - kLanes);
}

/// Stores `value(d, from, to)` at each place `to` of the output, which is `from` in the input.
template <class T>
HWY_INLINE void fill_runs(T* out, const Runs runs, const auto value) {
  with_widest_vector<T>(runs.length, [=](auto d) HWY_ATTR {
    for (std::int64_t r = 0; r < runs.count; ++r) {
      cover(d, runs.length, [=](std::int64_t j) HWY_ATTR {
        const std::int64_t to = r * runs.out_stride + j;
        hn::StoreU(value(d, r * runs.in_stride + j, to), d, out + to);
      });
    }
  });
}

template <class T>
void copy_runs(const T* in, T* out, const Runs& runs) {
  fill_runs(out, runs, [=](auto d, std::int64_t from, std::int64_t) HWY_ATTR {
    return hn::LoadU(d, in + from);
  });
}

template <class T>
void raise_runs(const T* in, T* out, const Runs& runs) {
  fill_runs(out, runs, [=](auto d, std::int64_t from, std::int64_t to) HWY_ATTR {
    return larger(hn::LoadU(d, out + to), hn::LoadU(d, in + from));
  });
}

template <class T>
void maximum_of_pairs(const T* in, std::int64_t spacing, T* out, const Runs& runs) {
  fill_runs(out, runs, [=](auto d, std::int64_t from, std::int64_t) HWY_ATTR {
    return larger(hn::LoadU(d, in + from + spacing), hn::LoadU(d, in + from));
  });
}

template <class T>
void compare_pairs(const T* in, std::int64_t spacing, Word* choices, const Runs& given) {
  with_widest_vector<T>(given.length, [=, runs = given](auto d) HWY_ATTR {
    for (std::int64_t r = 0; r < runs.count; ++r) {
      const T* const run = in + r * runs.in_stride;
      Word choice = 0;
      cover(d, runs.length, [&](std::int64_t j) HWY_ATTR {
        Word lanes = 0;
        const auto wins = hn::Gt(hn::LoadU(d, run + j + spacing), hn::LoadU(d, run + j));
        hn::StoreMaskBits(d, wins, reinterpret_cast<std::uint8_t*>(&lanes));
        choice |= lanes << j;
      });
      choices[r * runs.out_stride] = choice;
    }
  });
}

template <class T>
void unpool(const T* in, const Word* choices, std::int64_t choice_stride, T* out,
            std::int64_t spacing, const Runs& given) {
  with_widest_vector<T>(given.length, [=, runs = given](auto d) HWY_ATTR {
    for (std::int64_t r = 0; r < runs.count; ++r) {
      const Word choice = choices[r * choice_stride];
      T* const run = out + r * runs.out_stride;
      cover(d, runs.length, [=](std::int64_t j) HWY_ATTR {
        const Word lanes = choice >> j;
        const auto moves = hn::LoadMaskBits(d, reinterpret_cast<const std::uint8_t*>(&lanes));
        const auto value = hn::LoadU(d, in + r * runs.in_stride + j);
        hn::StoreU(hn::IfThenZeroElse(moves, value), d, run + j);
        hn::StoreU(hn::IfThenElseZero(moves, value), d, run + j + spacing);
      });
    }
  });
}

}  // namespace spiketrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
