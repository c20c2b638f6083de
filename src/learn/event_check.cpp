// Highway includes this file once for each instruction set.

#include "learn/event_check.h"

#include <algorithm>
#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "learn/event_check.cpp"
#include "hwy/foreach_target.h"

#include "learn/event_lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace spiketrace::HWY_NAMESPACE {

/// How many events, after a first that is sound, are known to be so too. Clears `is_list` if one of
/// them shows that they are none.
std::size_t count_sound(std::span<const Event> events, std::int32_t last_step,
                        std::int32_t last_channel, bool& is_list) {
  auto are_listed = hn::FirstN(kIntegers, kEventLanes);
  std::size_t done = 0;
  for (; done + kEventLanes < events.size(); done += kEventLanes) {
    const EventLanes before = EventLanes::load(&events[done]);
    const auto [step, channel, value_bits] = EventLanes::load(&events[done + 1]);
    const auto value = hn::BitCast(kReals, value_bits);
    const auto are_in_range =
        hn::And(is_within(step, 0, last_step), is_within(channel, 0, last_channel));
    if (!hn::AllTrue(kIntegers, hn::AndNot(step < before.step, are_in_range))) break;
    if (!hn::AllTrue(kReals, hn::IsFinite(value))) break;
    const auto come_later = hn::Or(step > before.step, channel > before.channel);
    const auto are_zero = hn::RebindMask(kIntegers, value == hn::Zero(kReals));
    are_listed = hn::And(are_listed, hn::AndNot(are_zero, come_later));
  }
  is_list &= hn::AllTrue(kIntegers, are_listed);
  return done;
}

}  // namespace spiketrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace spiketrace {

HWY_EXPORT(count_sound);

EventFindings inspect_events(std::span<const Event> events, std::int64_t steps,
                             std::int64_t channels) {
  const auto last_of = [](std::int64_t count) {
    constexpr std::int64_t kLargest = std::numeric_limits<std::int32_t>::max();
    return static_cast<std::int32_t>(std::min(count - 1, kLargest));
  };
  bool is_list = true;
  for (std::size_t k = 0; k < events.size(); ++k) {
    const auto& [step, channel, value] = events[k];
    const Event before = k > 0 ? events[k - 1] : Event{0, -1};
    const bool is_in_range = step < steps && channel >= 0 && channel < channels;
    if (step < before.step || !is_in_range || !std::isfinite(value)) return {&events[k], false};
    is_list &= (step > before.step || channel > before.channel) && value != 0;
    if (k == 0)
      k += HWY_DYNAMIC_DISPATCH(count_sound)(events, last_of(steps), last_of(channels), is_list);
  }
  return {nullptr, is_list};
}

}  // namespace spiketrace
#endif
