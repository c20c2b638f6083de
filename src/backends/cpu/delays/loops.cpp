#include "backends/cpu/delays/loops.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/simd_table.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/delays/loops.cpp"
#include "hwy/foreach_target.h"

#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace spiketrace::cpu::delays::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The synapses that take an event together. Each needs a register for its address.
constexpr std::int64_t kTogether = 8;

/// The two taps of a synapse, or two consecutive steps.
template <class T>
using Pair [[gnu::vector_size(2 * sizeof(T))]] = T;

template <class T>
HWY_INLINE Pair<T> load_pair(const T* from) {
  Pair<T> pair;
  std::memcpy(&pair, from, sizeof pair);
  return pair;
}

/// Calls `visit(tag, first entry)` for vectors that cover exactly these entries.
template <class T, class Visit>
HWY_INLINE void for_each_vector(Slice::Range range, const Visit& visit) {
  const hn::ScalableTag<T> whole;
  constexpr std::int64_t kWhole = hn::MaxLanes(whole);
  const std::int64_t end = range.first + range.count;
  std::int64_t j = range.first;
  for (; j + kWhole <= end; j += kWhole) visit(whole, j);
  for (; j < end; ++j) visit(hn::CappedTag<T, 1>(), j);
}

template <class T>
std::int64_t find_active(const T* x, std::int64_t size, std::uint32_t* ids) {
  std::int64_t count = 0;
  for_each_vector<T>({0, size}, [&](auto d, std::int64_t first) HWY_ATTR {
    std::uint8_t bits[8] = {};
    hn::StoreMaskBits(d, hn::LoadU(d, x + first) != hn::Zero(d), bits);
    std::uint64_t word;
    std::memcpy(&word, bits, sizeof word);
    for (; word != 0; word &= word - 1) ids[count++] = first + std::countr_zero(word);
  });
  return count;
}

/// One input's entries for a tile, with zeros past the last output.
template <class T>
HWY_INLINE std::array<T, kTile> tile_of(const T* row, std::int64_t count) {
  std::array<T, kTile> entries{};
  if (count == kTile) {
    std::memcpy(entries.data(), row, sizeof entries);
  } else {
    std::copy_n(row, count, entries.data());
  }
  return entries;
}

/// Where in a tile's timelines, each of this length, the synapses of one input find the step 0.
template <class T>
HWY_INLINE std::array<std::int32_t, kTile> places_of(const std::array<T, kTile>& lags,
                                                     std::int64_t longest, std::int32_t length) {
  std::array<std::int32_t, kTile> places;
  for (std::int32_t q = 0; q < kTile; ++q) places[q] = q * length + whole_lag(lags[q], longest);
  return places;
}

/// A timeline begins at the earliest event, and is long enough for any of them at any lag. Lags
/// that reach past the block from there are all alike.
struct Timeline {
  template <class T>
  Timeline(const Synapses<T>& synapses, const LineEvents<T>& x, std::int64_t steps)
      : start(-x.earliest),
        longest(std::min(synapses.longest, start + steps)),
        length(static_cast<std::int32_t>(start + steps + longest + 1)) {}

  /// The place of the step 0.
  std::int64_t start;
  std::int64_t longest;
  std::int32_t length;
};

// The two taps are summed apart, each step having a pair. If the second went straight to the next
// step, events in a row would store and load overlapping pairs, which stalls a processor.
template <class T>
void scatter(const Synapses<T>& synapses, const LineEvents<T>& x, Rows<T> out, std::int64_t steps,
             T* room) {
  const Timeline timeline(synapses, x, steps);
  auto* const sums = reinterpret_cast<Pair<T>*>(room);
  for (std::int64_t first = 0; first < synapses.outputs; first += kTile) {
    const std::int64_t count = std::min(kTile, synapses.outputs - first);
    std::memset(room, 0, kTile * timeline.length * sizeof(Pair<T>));
    for (std::int64_t i = 0; i < synapses.inputs; ++i) {
      const TimedValue<T>* const begin = x.events + x.begin[i];
      const TimedValue<T>* const end = x.events + x.begin[i + 1];
      if (begin == end) continue;
      const std::int64_t at = i * synapses.outputs + first;
      const auto places =
          places_of(tile_of(synapses.lags + at, count), timeline.longest, timeline.length);
      const auto near = tile_of(synapses.near + at, count);
      const auto far = tile_of(synapses.far + at, count);
      std::array<T, 2 * kTile> pairs;
      for (std::int64_t q = 0; q < kTile; ++q) {
        pairs[2 * q] = near[q];
        pairs[2 * q + 1] = far[q];
      }
      for (std::int64_t part = 0; part < count; part += kTogether) {
        Pair<T>* to[kTogether];
        Pair<T> taps[kTogether];
#pragma GCC unroll 8
        for (std::int64_t q = 0; q < kTogether; ++q) {
          to[q] = sums + timeline.start + places[part + q];
          taps[q] = load_pair(&pairs[2 * (part + q)]);
        }
        for (const TimedValue<T>* event = begin; event < end; ++event) {
          const auto [step, value] = *event;
#pragma GCC unroll 8
          for (std::int64_t q = 0; q < kTogether; ++q) to[q][step] += value * taps[q];
        }
      }
    }
    for (std::int64_t q = 0; q < count; ++q) {
      const Pair<T>* const own = sums + q * timeline.length + timeline.start;
      T from_before = timeline.start > 0 ? own[-1][1] : 0;
      for (std::int64_t t = 0; t < steps; ++t) {
        out[t][first + q] = own[t][0] + from_before;
        from_before = own[t][1];
      }
    }
  }
}

template <class T>
void gather(const Synapses<T>& synapses, const LineEvents<T>& x, Rows<const T> g,
            std::int64_t steps, T* sums, T* room) {
  const Timeline timeline(synapses, x, steps);
  const std::int64_t size = synapses.inputs * synapses.outputs;
  const std::int64_t last = synapses.columns.first + synapses.columns.count;
  std::fill_n(room, kTile * timeline.length, 0);
  for (std::int64_t first = synapses.columns.first; first < last; first += kTile) {
    const std::int64_t count = std::min(kTile, last - first);
    for (std::int64_t t = 0; t < steps; ++t) {
      for (std::int64_t q = 0; q < count; ++q)
        room[q * timeline.length + timeline.start + t] = g[t][first + q];
    }
    for (std::int64_t i = 0; i < synapses.inputs; ++i) {
      const TimedValue<T>* const begin = x.events + x.begin[i];
      const TimedValue<T>* const end = x.events + x.begin[i + 1];
      if (begin == end) continue;
      const std::int64_t at = i * synapses.outputs + first;
      const auto places =
          places_of(tile_of(synapses.lags + at, count), timeline.longest, timeline.length);
      T* const near = sums + at;
      T* const far = near + size;
      for (std::int64_t part = 0; part < count; part += kTogether) {
        const T* from[kTogether];
        Pair<T> found[kTogether];
#pragma GCC unroll 8
        for (std::int64_t q = 0; q < kTogether; ++q) {
          from[q] = room + timeline.start + places[part + q];
          found[q] = Pair<T>{};
        }
        for (const TimedValue<T>* event = begin; event < end; ++event) {
          const auto [step, value] = *event;
#pragma GCC unroll 8
          for (std::int64_t q = 0; q < kTogether; ++q)
            found[q] += value * load_pair(from[q] + step);
        }
#pragma GCC unroll 8
        for (std::int64_t q = 0; q < kTogether; ++q) {
          if (part + q >= count) break;
          near[part + q] += found[q][0];
          far[part + q] += found[q][1];
        }
      }
    }
  }
}

/// What arrives at each synapse in one step.
template <class T>
class Arrivals {
 public:
  HWY_INLINE Arrivals(const Synapses<T>& synapses, const Recent<T>& x)
      : synapses_(synapses),
        rows_(x.rows),
        words_(words_of_history(synapses.longest)),
        values_(x.room),
        own_history_(reinterpret_cast<Bits*>(values_ + 2 * synapses.outputs)),
        has_numbers_(own_history_ + words_),
        histories_(has_numbers_ + synapses.inputs) {
    std::fill_n(has_numbers_, synapses.inputs, 0);
    for (std::int64_t word = 0; word < words_; ++word) pack(word);
  }

  /// Calls `visit(tag, j, near, far)` with what arrives at the two taps of input i's synapses,
  /// unless that input has been silent.
  template <class Visit>
  HWY_INLINE void for_each(std::int64_t i, const Visit& visit) const {
    Bits any = 0;
    for (std::int64_t word = 0; word < words_; ++word) {
      own_history_[word] = histories_[word * synapses_.inputs + i];
      any |= own_history_[word];
    }
    if (any == 0) return;
    const T* const lags = synapses_.lags + i * synapses_.outputs;
    has_numbers_[i] != 0 ? look_up_numbers(i, lags, visit) : look_up_spikes(lags, visit);
  }

 private:
  using Bits = hwy::MakeSigned<T>;

  HWY_INLINE void pack(std::int64_t word) const {
    const std::int64_t first = word * kStepsPerWord;
    const std::int64_t last = std::min(first + kStepsPerWord, synapses_.longest + 1);
    for_each_vector<T>(synapses_.rows, [&](auto d, std::int64_t i) HWY_ATTR {
      const hn::RebindToSigned<decltype(d)> whole;
      auto bits = hn::Zero(whole);
      auto others = hn::LoadU(whole, has_numbers_ + i);
      for (std::int64_t age = last; age >= first; --age) {
        const auto x = hn::LoadU(d, rows_[age] + i);
        const auto is_zero = hn::BitCast(whole, hn::VecFromMask(d, x == hn::Zero(d)));
        const auto is_one = hn::BitCast(whole, hn::VecFromMask(d, x == hn::Set(d, 1)));
        bits = hn::Or(bits + bits, hn::AndNot(is_zero, hn::Set(whole, 1)));
        others = hn::Or(others, hn::Not(hn::Or(is_zero, is_one)));
      }
      hn::StoreU(bits, whole, histories_ + word * synapses_.inputs + i);
      hn::StoreU(others, whole, has_numbers_ + i);
    });
  }

  template <class Visit>
  HWY_INLINE void look_up_spikes(const T* lags, const Visit& visit) const {
    const Bits* const history = own_history_;
    const auto longest = static_cast<Bits>(synapses_.longest);
    for_each_vector<T>(synapses_.columns, [&](auto d, std::int64_t j) HWY_ATTR {
      const hn::RebindToSigned<decltype(d)> whole;
      const auto given = hn::ConvertTo(whole, hn::LoadU(d, lags + j));
      const auto lag = hn::Min(hn::Max(given, hn::Zero(whole)), hn::Set(whole, longest));
      const auto word = hn::ShiftRight<std::countr_zero<unsigned>(kStepsPerWord)>(lag);
      const auto place = hn::And(lag, hn::Set(whole, kStepsPerWord - 1));
      const auto bits = hn::GatherIndex(whole, history, word) >> place;
      const auto spike_at = [&](Bits tap) HWY_ATTR {
        const auto is_set = hn::TestBit(bits, hn::Set(whole, 1 << tap));
        return hn::IfThenElseZero(hn::RebindMask(d, is_set), hn::Set(d, 1));
      };
      visit(d, j, spike_at(0), spike_at(1));
    });
  }

  template <class Visit>
  HWY_INLINE void look_up_numbers(std::int64_t i, const T* lags, const Visit& visit) const {
    T* const near = values_;
    T* const far = values_ + synapses_.outputs;
    const auto [first, count] = synapses_.columns;
    for (std::int64_t j = first; j < first + count; ++j) {
      const std::int32_t lag = whole_lag(lags[j], synapses_.longest);
      near[j] = rows_[lag][i];
      far[j] = rows_[lag + 1][i];
    }
    for_each_vector<T>(synapses_.columns, [&](auto d, std::int64_t j) HWY_ATTR {
      visit(d, j, hn::LoadU(d, near + j), hn::LoadU(d, far + j));
    });
  }

  const Synapses<T>& synapses_;
  const T* const* rows_;
  std::int64_t words_;
  /// Of one input: the numbers that arrive at each tap, and its words of history.
  T* values_;
  Bits* own_history_;
  /// By input: not 0 if it has had anything but 0 and 1.
  Bits* has_numbers_;
  /// [word][input], with the latest step in the lowest bit.
  Bits* histories_;
};

template <class T>
void receive(const Synapses<T>& synapses, const Recent<T>& x, T* out) {
  const Arrivals<T> arrivals(synapses, x);
  std::fill_n(out, synapses.outputs, 0);
  for (std::int64_t i = 0; i < synapses.inputs; ++i) {
    const T* const near_taps = synapses.near + i * synapses.outputs;
    const T* const far_taps = synapses.far + i * synapses.outputs;
    arrivals.for_each(i, [=](auto d, std::int64_t j, auto near, auto far) HWY_ATTR {
      const auto sum = hn::MulAdd(near, hn::LoadU(d, near_taps + j), hn::LoadU(d, out + j));
      hn::StoreU(hn::MulAdd(far, hn::LoadU(d, far_taps + j), sum), d, out + j);
    });
  }
}

template <class T>
void correlate(const Synapses<T>& synapses, const Recent<T>& x, std::span<const T* const> g,
               T* sums) {
  const Arrivals<T> arrivals(synapses, x);
  const std::int64_t size = synapses.inputs * synapses.outputs;
  const auto [first, count] = synapses.rows;
  for (std::int64_t i = first; i < first + count; ++i) {
    T* const own = sums + i * synapses.outputs;
    arrivals.for_each(i, [=](auto d, std::int64_t j, auto near, auto far) HWY_ATTR {
      T* to = own + j;
      for (const T* const row : g) {
        const auto factor = hn::LoadU(d, row + j);
        hn::StoreU(hn::MulAdd(near, factor, hn::LoadU(d, to)), d, to);
        hn::StoreU(hn::MulAdd(far, factor, hn::LoadU(d, to + size)), d, to + size);
        to += 2 * size;
      }
    });
  }
}

// A cotangent has no events, so here the vectors run along time. A timeline holds the first step of
// every window, then the second of every window, and so on, and then all of that again, or zeros if
// nothing wraps round. A lag is then one offset for all the windows.
template <class T>
void send_back(const Synapses<T>& synapses, Rows<const T> g, Windows windows, Rows<T> out,
               T* room) {
  const hn::ScalableTag<T> d;
  constexpr std::int64_t kLanes = hn::MaxLanes(d);
  constexpr std::int64_t kVectors = 4;
  const std::int64_t steps = windows.length * windows.count;
  const std::int64_t padded = round_up(steps, kVectors * kLanes);
  const std::int64_t length = 2 * padded + kVectors * kLanes;
  const auto place_of = [&](std::int64_t t) {
    return t % windows.length * windows.count + t / windows.length;
  };
  T* const timelines = room + synapses.inputs * padded;
  std::fill_n(room, synapses.inputs * padded + kTile * length, 0);
  for (std::int64_t first = 0; first < synapses.outputs; first += kTile) {
    const std::int64_t count = std::min(kTile, synapses.outputs - first);
    for (std::int64_t t = 0; t < steps; ++t) {
      T* const at = timelines + place_of(t);
      for (std::int64_t q = 0; q < count; ++q) at[q * length] = g[t][first + q];
    }
    for (std::int64_t q = 0; windows.wraps && q < count; ++q)
      std::copy_n(timelines + q * length, steps, timelines + q * length + steps);
    for (std::int64_t i = 0; i < synapses.inputs; ++i) {
      const std::int64_t at = i * synapses.outputs + first;
      std::array<const T*, kTile> near, far;
      for (std::int64_t q = 0; q < count; ++q) {
        std::uint32_t lag = whole_lag(synapses.lags[at + q], synapses.longest);
        const auto limit = static_cast<std::uint32_t>(windows.length);
        if (lag >= limit) lag = windows.wraps ? lag % limit : limit;
        near[q] = timelines + q * length + lag * windows.count;
        far[q] = near[q] + (lag < limit ? windows.count : 0);
      }
      for (std::int64_t t = 0; t < steps; t += kVectors * kLanes) {
        T* const to = room + i * padded + t;
        hn::Vec<decltype(d)> sums[kVectors];
#pragma GCC unroll 4
        for (std::int64_t v = 0; v < kVectors; ++v) sums[v] = hn::LoadU(d, to + v * kLanes);
        for (std::int64_t q = 0; q < count; ++q) {
          const auto near_tap = hn::Set(d, synapses.near[at + q]);
          const auto far_tap = hn::Set(d, synapses.far[at + q]);
#pragma GCC unroll 4
          for (std::int64_t v = 0; v < kVectors; ++v) {
            sums[v] = hn::MulAdd(near_tap, hn::LoadU(d, near[q] + t + v * kLanes), sums[v]);
            sums[v] = hn::MulAdd(far_tap, hn::LoadU(d, far[q] + t + v * kLanes), sums[v]);
          }
        }
#pragma GCC unroll 4
        for (std::int64_t v = 0; v < kVectors; ++v) hn::StoreU(sums[v], d, to + v * kLanes);
      }
    }
  }
  for (std::int64_t t = 0; t < steps; ++t) {
    const T* const from = room + place_of(t);
    for (std::int64_t i = 0; i < synapses.inputs; ++i) out[t][i] = from[i * padded];
  }
}

template <class T>
constexpr Loops<T> kLoops{find_active<T>, scatter<T>,   gather<T>,
                          receive<T>,     correlate<T>, send_back<T>};

const Loops<float>* for_float() { return &kLoops<float>; }
const Loops<double>* for_double() { return &kLoops<double>; }

}  // namespace spiketrace::cpu::delays::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace spiketrace::cpu::delays {
SPIKETRACE_CHOOSE_SIMD_TABLE(Loops, loops)
}  // namespace spiketrace::cpu::delays
#endif
