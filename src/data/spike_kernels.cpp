// Highway includes this file once for each instruction set.

#include "data/spike_kernels.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "data/binning.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "data/spike_kernels.cpp"
#include "hwy/foreach_target.h"

#include "learn/event_lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace spiketrace::data::HWY_NAMESPACE {

using namespace spiketrace::HWY_NAMESPACE;

/// Takes a vector of spikes at a time from number `k` on, and leaves `k` at the first that is left.
/// Each time is compared with the one before it. Returns as take_plain_channels does.
template <class Tag>
std::int32_t take_vectors(Tag d, std::span<const double> times, const double* given,
                          std::uint32_t* channels, std::size_t& k) {
  const hn::Rebind<std::int32_t, Tag> integers;
  auto are_sound = hn::FirstN(d, hn::Lanes(d));
  auto highest = hn::Zero(integers);
  for (; k + hn::Lanes(d) <= times.size(); k += hn::Lanes(d)) {
    const auto before = k == 0 ? hn::Zero(d) : hn::LoadU(d, &times[k - 1]);
    const auto channel = hn::LoadU(d, given + k);
    const auto is_in_range =
        hn::And(hn::Ge(channel, hn::Zero(d)), hn::Lt(channel, hn::Set(d, kMaxChannels)));
    // What is out of range becomes 0, and so differs from what was given.
    const auto whole = hn::DemoteTo(integers, hn::IfThenElseZero(is_in_range, channel));
    are_sound = hn::And(are_sound, hn::Eq(hn::PromoteTo(d, whole), channel));
    are_sound = hn::And(are_sound, hn::Ge(hn::LoadU(d, &times[k]), before));
    highest = hn::Max(highest, whole);
    hn::StoreU(whole, integers, reinterpret_cast<std::int32_t*>(channels + k));
  }
  return hn::AllTrue(d, are_sound) ? hn::GetLane(hn::MaxOfLanes(integers, highest)) : -1;
}

std::int32_t take_plain_channels(std::span<const double> times, std::span<const double> given,
                                 std::uint32_t* channels) {
  if (times.empty()) return 0;
  if (!std::isfinite(times.back())) return -1;
  const hn::CappedTag<double, 1> one;
  std::size_t k = 0;
  const auto [least, highest] =
      std::minmax({take_vectors(one, times.first(1), given.data(), channels, k),
                   take_vectors(hn::ScalableTag<double>(), times, given.data(), channels, k),
                   take_vectors(one, times, given.data(), channels, k)});
  return least < 0 ? -1 : highest;
}

std::int32_t highest_channel(std::span<const Event> events) {
  Integers of_lanes = hn::Zero(kIntegers);
  for (; events.size() >= kEventLanes; events = events.subspan(kEventLanes))
    of_lanes = hn::Max(of_lanes, EventLanes::load(events.data()).channel);
  std::int32_t highest = hn::GetLane(hn::MaxOfLanes(kIntegers, of_lanes));
  for (const Event& event : events) highest = std::max(highest, event.channel);
  return highest;
}

HWY_INLINE Integers bits_as_floats(Integers x) {
  return hn::BitCast(kIntegers, hn::ConvertTo(kReals, x));
}

constexpr hn::Rebind<std::uint16_t, hn::ScalableTag<std::int32_t>> kWords;

std::size_t pack_near(std::span<const Event> events, std::int32_t width, std::uint16_t* words) {
  // More steps than this are too far in any case, and might overflow the gap.
  const std::int32_t most_steps = kFarGap / width + 1;
  std::size_t done = 0;
  for (; done + kEventLanes < events.size(); done += kEventLanes) {
    const EventLanes before = EventLanes::load(&events[done]);
    const EventLanes now = EventLanes::load(&events[done + 1]);
    const Integers steps = clamped(now.step - before.step, 0, most_steps);
    const Integers gap = steps * hn::Set(kIntegers, width) + now.channel - before.channel;
    // The bits of positive floats are in their order.
    const Integers count_bits = clamped(now.value_bits, std::bit_cast<std::int32_t>(1.0F),
                                        std::bit_cast<std::int32_t>(float{kMostCount}));
    const Integers count = hn::ConvertTo(kIntegers, hn::BitCast(kReals, count_bits));
    const auto is_near = hn::And(before.step + steps == now.step, is_within(gap, 0, kFarGap - 1));
    if (!hn::AllTrue(kIntegers, hn::And(is_near, bits_as_floats(count) == now.value_bits))) break;
    hn::StoreU(hn::DemoteTo(kWords, hn::ShiftLeft<kCountBits>(gap) | count), kWords, words + done);
  }
  return done;
}

/// Each lane becomes the sum of those up to it.
HWY_INLINE Integers running_sums(Integers x) {
  const Integers lane = hn::Iota(kIntegers, 0);
  const Integers zero = hn::Zero(kIntegers);
#pragma GCC unroll 4
  for (std::size_t distance = 1; distance < kEventLanes; distance *= 2) {
    const Integers source = lane - hn::Set(kIntegers, static_cast<std::int32_t>(distance));
    const auto indices = hn::IndicesFromVec(kIntegers, hn::Max(source, zero));
    x += hn::IfThenZeroElse(source < zero, hn::TableLookupLanes(x, indices));
  }
  return x;
}

std::size_t unpack_near(std::span<const std::uint16_t> words, std::int32_t width, Event before,
                        Event* events) {
  const Integers zero = hn::Zero(kIntegers);
  const Integers widths = hn::Set(kIntegers, width);
  const auto last_lane = hn::IndicesFromVec(kIntegers, hn::Set(kIntegers, kEventLanes - 1));
  // Places count from the start of `before`'s step.
  Integers last_place = hn::Set(kIntegers, before.channel);
  std::size_t done = 0;
  for (; done + kEventLanes <= words.size(); done += kEventLanes) {
    const Integers word = hn::PromoteTo(kIntegers, hn::LoadU(kWords, &words[done]));
    const Integers gap = hn::ShiftRight<kCountBits>(word);
    const Integers count = word & hn::Set(kIntegers, kMostCount);
    if (!hn::AllFalse(kIntegers, hn::Or(gap == hn::Set(kIntegers, kFarGap), count == zero))) break;
    const Integers place = last_place + running_sums(gap);
    last_place = hn::TableLookupLanes(place, last_lane);
    // A float holds every multiple of the width that is reached, so rounding can only raise this.
    Integers steps =
        hn::ConvertTo(kIntegers, hn::ConvertTo(kReals, place) / hn::ConvertTo(kReals, widths));
    steps += hn::VecFromMask(kIntegers, place < steps * widths);
    EventLanes{hn::Set(kIntegers, before.step) + steps, place - steps * widths,
               bits_as_floats(count)}
        .store(events + done);
  }
  return done;
}

constexpr SpikeKernels kKernels{take_plain_channels, highest_channel, pack_near, unpack_near};

const SpikeKernels* for_spikes() { return &kKernels; }

}  // namespace spiketrace::data::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace spiketrace::data {

HWY_EXPORT(for_spikes);

const SpikeKernels& spike_kernels() { return *HWY_DYNAMIC_DISPATCH(for_spikes)(); }

}  // namespace spiketrace::data
#endif
