// A vector of events. Highway includes this file once for each instruction set.

#include "hwy/highway.h"
#include "spiketrace/learn/batch.h"

HWY_BEFORE_NAMESPACE();
namespace spiketrace::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<std::int32_t> kIntegers;
inline constexpr hn::ScalableTag<float> kReals;
inline constexpr std::size_t kEventLanes = hn::MaxLanes(kIntegers);
using Integers = hn::Vec<hn::ScalableTag<std::int32_t>>;

/// Each field of kEventLanes adjacent events.
struct EventLanes {
  static_assert(sizeof(Event) == 3 * sizeof(std::int32_t));

  static HWY_INLINE EventLanes load(const Event* events) {
    // GCC compiles an implicit constructor without the instruction set, which NEON's vectors need.
    Integers steps, channels, values;
    hn::LoadInterleaved3(kIntegers, &events->step, steps, channels, values);
    return {steps, channels, values};
  }
  HWY_INLINE void store(Event* events) const {
    hn::StoreInterleaved3(step, channel, value_bits, kIntegers, &events->step);
  }

  Integers step, channel, value_bits;
};

HWY_INLINE Integers clamped(Integers x, std::int32_t least, std::int32_t most) {
  return hn::Min(hn::Max(x, hn::Set(kIntegers, least)), hn::Set(kIntegers, most));
}

HWY_INLINE auto is_within(Integers x, std::int32_t least, std::int32_t most) {
  return hn::Eq(clamped(x, least, most), x);
}

}  // namespace spiketrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
