#pragma once

#include <cmath>
#include <cstdint>

#include "spiketrace/io/dataset.h"

namespace spiketrace::data {

/// A time as its file holds it, before any rounding.
struct StoredTime {
  /// The bits of precision that float16, float32, float64 and an integer have.
  static constexpr int kHalf = 11, kSingle = 24, kDouble = 53, kExact = 64;

  /// `unit` is in microseconds: 1e-3, 1, 1e3 or 1e6.
  static StoredTime of_integer(std::int64_t count, double unit = 1);

  /// Of two times in one file.
  bool is_before(const StoredTime& other) const {
    return value != other.value ? value < other.value : remainder < other.remainder;
  }
  /// The most by which rounding to its type can have changed the value.
  double rounding_error() const;

  double value = 0;
  /// In microseconds.
  double unit = 1;
  int precision = kDouble;
  /// What a large integer has beyond `value`.
  int remainder = 0;
};

/// To the nearest, from units of so many microseconds. The fraction is scaled by itself, so that a
/// time since 1970 keeps its last digit.
inline std::int64_t to_microseconds(double time, double unit) {
  const double whole = std::floor(time);
  return std::llround(whole * unit) + std::llround((time - whole) * unit);
}

/// Says which step holds a time. One that is on an edge, as nearly as its type can say, belongs to
/// the later step.
class StepClock {
 public:
  StepClock(const Binning& binning, const StoredTime& earliest, bool has_camera_clock);

  std::int64_t step_of(const StoredTime& time) const {
    // Most times are too far from an edge for any rounding to matter.
    const double steps = time.value * time.unit * steps_in_microsecond_;
    if (origin_ == 0 && time.precision != StoredTime::kHalf && steps > 0 && steps < 0x1p20) {
      const auto step = static_cast<std::int64_t>(steps);
      const double margin = (steps + 4) * 0x1p-21;
      if (steps - step > margin && steps - step < 1 - margin) return step - first_step_;
    }
    return step_near_edge(time);
  }
  std::int64_t step_of(std::int64_t microseconds) const;
  /// When step 0 begins, to the nearest microsecond.
  std::int64_t start() const;

 private:
  std::int64_t step_near_edge(const StoredTime& time) const;
  /// How far below an edge `time` may lie, in microseconds, if it was meant to be on it.
  double slack_of(const StoredTime& time) const;
  std::int64_t step_after_origin(double microseconds) const;

  /// In microseconds.
  double dt_;
  double steps_in_microsecond_;
  /// 0 unless a step is a whole number of microseconds.
  std::int64_t whole_dt_ = 0;
  /// An edge on a whole microsecond, near the first event, and the steps from there to step 0.
  std::int64_t origin_ = 0;
  std::int64_t first_step_ = 0;
};

}  // namespace spiketrace::data
