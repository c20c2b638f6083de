#include "backends/cpu/patches/loops.h"

#include <algorithm>
#include <bit>

#include "base/simd_table.h"
#include "runtime/program.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/patches/loops.cpp"
#include "hwy/foreach_target.h"

#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace spiketrace::cpu::patches::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// As many columns as kVectors of D hold.
template <class D, int kVectorCount>
struct Columns {
  using Tag = D;
  static constexpr int kVectors = kVectorCount;
  static constexpr std::int64_t kLanes = hn::MaxLanes(D());
  static constexpr std::int64_t kCount = kVectors * kLanes;
};

/// Covers `count` columns with calls of `visit(Columns, first)`.
template <class T>
HWY_INLINE void for_each_strip(std::int64_t count, const auto& visit) {
  using Whole = hn::ScalableTag<T>;
  using Few = hn::CappedTag<T, 4>;
  std::int64_t j = 0;
  const auto take = [&](auto strip) HWY_ATTR {
    for (; j + strip.kCount <= count; j += strip.kCount) visit(strip, j);
  };
  take(Columns<Whole, 4>());
  take(Columns<Whole, 2>());
  take(Columns<Whole, 1>());
  take(Columns<Few, 3>());
  take(Columns<Few, 2>());
  take(Columns<Few, 1>());
  take(Columns<hn::CappedTag<T, 1>, 1>());
}

template <class T>
HWY_INLINE T value_at(const T* values, std::int64_t index) {
  return values == nullptr ? 1 : values[index];
}

/// Adds the first `count` of `ids`, which are at one place, to each patch that the place lies in.
template <class Strip, int kEvents, class T>
HWY_INLINE void add_events(const Walk<T>& x, std::uint32_t place, const std::uint32_t* ids,
                           int count, const T* matrix, T* out) {
  if constexpr (kEvents > 1) {
    if (count < kEvents) return add_events<Strip, kEvents - 1>(x, place, ids, count, matrix, out);
  }
  const typename Strip::Tag d;
  hn::Vec<typename Strip::Tag> values[kEvents];
  const T* rows[kEvents];
#pragma GCC unroll 8
  for (int e = 0; e < kEvents; ++e) {
    values[e] = hn::Set(d, value_at(x.values, ids[e]));
    rows[e] = matrix + (ids[e] - place * x.channels) * x.outputs;
  }
  const Member* const end = x.members + x.begin[place + 1];
  for (const Member* next = x.members + x.begin[place]; next < end; ++next) {
    const Member member = *next;
#pragma GCC unroll 4
    for (std::int64_t j = 0; j < Strip::kCount; j += Strip::kLanes) {
      auto sum = hn::LoadU(d, out + member.patch + j);
#pragma GCC unroll 8
      for (int e = 0; e < kEvents; ++e)
        sum = hn::MulAdd(values[e], hn::LoadU(d, rows[e] + member.weight + j), sum);
      hn::StoreU(sum, d, out + member.patch + j);
    }
  }
}

template <class Strip, class T>
HWY_NOINLINE void multiply_strip(const Walk<T> x, const T* matrix, T* out) {
  constexpr int kMostEvents = 6;
  for (std::int64_t e = 0; e < x.events;) {
    const std::uint32_t place = x.places[e];
    const std::int64_t most = std::min<std::int64_t>(kMostEvents, x.events - e);
    int count = 1;
    while (count < most && x.places[e + count] == place) ++count;
    add_events<Strip, kMostEvents>(x, place, x.ids + e, count, matrix, out);
    e += count;
  }
}

template <class Strip, class T>
HWY_NOINLINE void correlate_strip(const Walk<T> x, const T* g, T* sum) {
  const typename Strip::Tag d;
  for (std::int64_t e = 0; e < x.events; ++e) {
    const std::uint32_t id = x.ids[e];
    const std::uint32_t place = x.places[e];
    const auto value = hn::Set(d, value_at(x.values, id));
    T* const channel = sum + (id - place * x.channels) * x.outputs;
    const Member* const end = x.members + x.begin[place + 1];
    for (const Member* member = x.members + x.begin[place]; member < end; ++member) {
      const T* const term = g + member->patch;
      T* const row = channel + member->weight;
#pragma GCC unroll 4
      for (std::int64_t j = 0; j < Strip::kCount; j += Strip::kLanes)
        hn::StoreU(hn::MulAdd(value, hn::LoadU(d, term + j), hn::LoadU(d, row + j)), d, row + j);
    }
  }
}

/// Takes the offsets from `first` on, kOffsets at a time, and hands the rest to a smaller instance.
template <class Strip, int kOffsets, class T>
HWY_NOINLINE void correlate_offsets(const ChannelWalk<T> x, std::int64_t first, const T* g,
                                    T* sum) {
  constexpr int kSums = kOffsets * Strip::kVectors;
  const typename Strip::Tag d;
  for (; first + kOffsets <= x.offsets; first += kOffsets) {
    const auto place_of_sum = [&](int k) {
      return sum + (first + k / Strip::kVectors) * x.offset_stride +
             k % Strip::kVectors * Strip::kLanes;
    };
    hn::Vec<typename Strip::Tag> sums[kSums];
#pragma GCC unroll 12
    for (int k = 0; k < kSums; ++k) sums[k] = hn::LoadU(d, place_of_sum(k));
    for (std::int64_t e = 0; e < x.events; ++e) {
      const std::uint32_t* const patches = x.patches + x.places[e] * x.offsets + first;
      const auto value = hn::Set(d, value_at(x.values, e));
#pragma GCC unroll 12
      for (int k = 0; k < kSums; ++k) {
        const T* const term = g + patches[k / Strip::kVectors];
        sums[k] =
            hn::MulAdd(value, hn::LoadU(d, term + k % Strip::kVectors * Strip::kLanes), sums[k]);
      }
    }
#pragma GCC unroll 12
    for (int k = 0; k < kSums; ++k) hn::StoreU(sums[k], d, place_of_sum(k));
  }
  if constexpr (kOffsets > 1) {
    if (first < x.offsets) correlate_offsets<Strip, kOffsets / 2>(x, first, g, sum);
  }
}

template <class T>
void multiply(const Walk<T>& x, const T* matrix, T* out, std::int64_t columns) {
  for_each_strip<T>(columns, [&]<class Strip>(Strip, std::int64_t j)
                                 HWY_ATTR { multiply_strip<Strip>(x, matrix + j, out + j); });
}

template <class T>
void correlate(const Walk<T>& x, const T* g, T* sum, std::int64_t columns) {
  for_each_strip<T>(columns, [&]<class Strip>(Strip, std::int64_t j)
                                 HWY_ATTR { correlate_strip<Strip>(x, g + j, sum + j); });
}

template <class T>
void correlate_channel(const ChannelWalk<T>& x, const T* g, T* sum, std::int64_t columns) {
  for_each_strip<T>(columns, [&]<class Strip>(Strip, std::int64_t j) HWY_ATTR {
    // Twelve sums fit the registers of any processor.
    correlate_offsets<Strip, std::min(6, 12 / Strip::kVectors)>(x, 0, g + j, sum + j);
  });
}

/// Sums one patch's rows of the matrix, from the column `first` on and kVectors at a time.
template <int kVectors, class T>
HWY_INLINE void spread_patch(const BackWalk<T>& x, std::int64_t patch, std::int64_t first,
                             const T* matrix, T* out) {
  constexpr std::int64_t kLine = kernel::PatchBack::kPadding;
  const hn::CappedTag<T, kLine> d;
  constexpr std::int64_t kLanes = hn::MaxLanes(d);
  const std::int64_t columns = x.lines * kLine;
  const std::int64_t words = words_for(x.outputs);
  for (; first + kVectors * kLanes <= columns; first += kVectors * kLanes) {
    hn::Vec<decltype(d)> sums[kVectors];
#pragma GCC unroll 12
    for (int v = 0; v < kVectors; ++v) sums[v] = hn::Zero(d);
    for (std::int64_t w = 0; w < words; ++w) {
      for (Word left = x.bits[patch * words + w]; left != 0; left &= left - 1) {
        const std::int64_t output = w * kWordBits + std::countr_zero(left);
        const auto value = hn::Set(d, x.g[patch * x.outputs + output]);
        const T* const row = matrix + output * columns + first;
#pragma GCC unroll 12
        for (int v = 0; v < kVectors; ++v)
          sums[v] = hn::MulAdd(value, hn::LoadU(d, row + v * kLanes), sums[v]);
      }
    }
    const std::uint32_t* const targets = x.targets + patch * x.lines;
#pragma GCC unroll 12
    for (int v = 0; v < kVectors; ++v) {
      const std::uint64_t column = first + v * kLanes;
      T* const to = out + targets[column / kLine] + column % kLine;
      hn::StoreU(hn::LoadU(d, to) + sums[v], d, to);
    }
  }
  if constexpr (kVectors > 1) spread_patch<kVectors * 2 / 3>(x, patch, first, matrix, out);
}

template <class T>
void spread(const BackWalk<T>& given, const T* matrix, T* out) {
  const BackWalk<T> x = given;
  const std::int64_t words = words_for(x.outputs);
  for (std::int64_t patch = 0; patch < x.patches; ++patch) {
    const Word* const bits = x.bits + patch * words;
    if (std::any_of(bits, bits + words, std::identity()))
      spread_patch<12>(x, patch, 0, matrix, out);
  }
}

template <class T>
constexpr Loops<T> kLoops{multiply<T>, correlate<T>, correlate_channel<T>, spread<T>};

const Loops<float>* for_float() { return &kLoops<float>; }
const Loops<double>* for_double() { return &kLoops<double>; }

}  // namespace spiketrace::cpu::patches::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace spiketrace::cpu::patches {
SPIKETRACE_CHOOSE_SIMD_TABLE(Loops, loops)
}  // namespace spiketrace::cpu::patches
#endif
