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

/// How many events, after a first that is sound, are known to be so too.
std::size_t count_sound(std::span<const Event> events, std::int32_t last_step,
                        std::int32_t last_channel) {
  std::size_t done = 0;
  for (; done + kEventLanes < events.size(); done += kEventLanes) {
    const Integers earliest = EventLanes::load(&events[done]).step;
    const auto [step, channel, value_bits] = EventLanes::load(&events[done + 1]);
    const auto are_in_range =
        hn::And(is_within(step, 0, last_step), is_within(channel, 0, last_channel));
    if (!hn::AllTrue(kIntegers, hn::AndNot(hn::Lt(step, earliest), are_in_range))) break;
    if (!hn::AllTrue(kReals, hn::IsFinite(hn::BitCast(kReals, value_bits)))) break;
  }
  return done;
}

}  // namespace spiketrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace spiketrace {

HWY_EXPORT(count_sound);

const Event* find_unsound(std::span<const Event> events, std::int64_t steps,
                          std::int64_t channels) {
  const auto last_of = [](std::int64_t count) {
    constexpr std::int64_t kLargest = std::numeric_limits<std::int32_t>::max();
    return static_cast<std::int32_t>(std::min(count - 1, kLargest));
  };
  for (std::size_t k = 0; k < events.size(); ++k) {
    const auto& [step, channel, value] = events[k];
    const std::int32_t earliest = k > 0 ? events[k - 1].step : 0;
    if (step < earliest || step >= steps || channel < 0 || channel >= channels ||
        !std::isfinite(value))
      return &events[k];
    if (k == 0) k += HWY_DYNAMIC_DISPATCH(count_sound)(events, last_of(steps), last_of(channels));
  }
  return nullptr;
}

}  // namespace spiketrace
#endif
