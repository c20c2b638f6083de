// Edges lie at the multiples of dt, and two things blur them. A float cannot hold 0.29, so a time
// that was meant for an edge may lie just below it: each time is moved on by the error that its
// type allows. And a double cannot count the nanoseconds since 1970: so the whole microseconds are
// kept as an integer, and only the distance from a nearby edge is divided by dt.

#include "data/step_clock.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <string>
#include <utility>

#include "base/fail.h"

namespace spiketrace::data {
namespace {

/// The relative error of a few operations on doubles, as in 0.29 / 0.01 = 28.999999999999996.
constexpr double kFewRoundings = 0x1p-50;

/// The least whole number that is a multiple of `dt`: 100 for 33.33…, by continued fractions.
std::int64_t least_whole_multiple(double dt) {
  double multiple = 1;
  double steps = 0;
  double last_multiple = 0;
  double last_steps = 1;
  for (double rest = dt;; rest = 1 / (rest - std::floor(rest))) {
    last_multiple = std::exchange(multiple, std::floor(rest) * multiple + last_multiple);
    last_steps = std::exchange(steps, std::floor(rest) * steps + last_steps);
    if (std::abs(multiple - steps * dt) <= kFewRoundings * multiple || rest == std::floor(rest) ||
        multiple > 0x1p52)
      return static_cast<std::int64_t>(std::clamp(multiple, 1.0, 0x1p60));
  }
}

std::int64_t floor_divide(std::int64_t number, std::int64_t divisor) {
  return number / divisor - (number % divisor < 0 ? 1 : 0);
}

/// The two parts add up to a time in microseconds.
struct SplitTime {
  std::int64_t whole;
  double rest;
};

SplitTime split_time(const StoredTime& time) {
  constexpr std::int64_t kNanoseconds = 1000;
  const double limit = time.unit < 1 ? 0x1.fffp62 : 0x1p61 / time.unit;
  const auto count = static_cast<std::int64_t>(std::clamp(time.value, -limit, limit));
  const double rest = (time.value - static_cast<double>(count) + time.remainder) * time.unit;
  if (time.unit < 1) return {count / kNanoseconds, count % kNanoseconds * time.unit + rest};
  return {count * static_cast<std::int64_t>(time.unit), rest};
}

}  // namespace

StoredTime StoredTime::of_integer(std::int64_t count, double unit) {
  // A double holds every multiple of this that an integer does.
  constexpr std::int64_t kGrain = 1 << 10;
  const std::int64_t remainder =
      std::abs(count / kGrain) < std::int64_t{1} << 43 ? 0 : count % kGrain;
  return {static_cast<double>(count - remainder), unit, kExact, static_cast<int>(remainder)};
}

double StoredTime::rounding_error() const {
  constexpr std::uint64_t kExponentBits = std::uint64_t{0x7ff} << 52;
  constexpr double kLeastNormalHalf = 0x1p-14;
  if (precision == kExact) return 0;
  const auto power_of_two =
      std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & kExponentBits);
  return (precision == kHalf ? std::max(power_of_two, kLeastNormalHalf) : power_of_two) /
         static_cast<double>(std::int64_t{1} << precision);
}

StepClock::StepClock(const Binning& binning, const StoredTime& earliest, bool has_camera_clock) {
  constexpr std::int64_t kHour = 3'600'000'000;
  if (!binning.dt)
    fail(
        "the input has event times, and the model has no binning; give a step's seconds with --dt");
  dt_ = *binning.dt * 1e6;
  if (!(dt_ >= 1e-3 && dt_ <= 1e15)) fail("dt is {}; give from 1e-9 to 1e9 seconds", *binning.dt);
  if (std::abs(dt_ - std::round(dt_)) < 1e-12 * dt_) {
    whole_dt_ = std::llround(dt_);
    dt_ = std::round(dt_);
  }
  steps_in_microsecond_ = 1 / dt_;
  const bool is_negative = step_of(earliest) < 0;
  const std::int64_t first = split_time(earliest).whole;
  const std::string start =
      binning.start.value_or(has_camera_clock || is_negative || first > kHour ? "first" : "zero");
  if (start != "first" && (start != "zero" || is_negative))
    fail(
        "binning.start is '{}', and the times begin at {} µs; give \"first\", or \"zero\" if none "
        "is negative",
        start, earliest.value * earliest.unit);
  if (start == "zero") return;
  origin_ = first - first % least_whole_multiple(dt_);
  first_step_ = step_of(earliest);
}

double StepClock::slack_of(const StoredTime& time) const {
  if (time.precision == StoredTime::kExact) return 0;
  const double size = std::abs(time.value) * time.unit;
  if (time.precision == StoredTime::kDouble) {
    if (std::abs(time.value) < 0x1p53 && time.value == std::floor(time.value)) return 0;
    // A simulator may add dt up, step after step, but 1 ns must still count. So must 1 µs in
    // seconds since 1970.
    constexpr double kManyRoundings = 0x1p-36;
    return std::max(std::min(size * kManyRoundings, 0.25e-3), std::min(size * kFewRoundings, 0.5));
  }
  // A product k * dt in float32 also has the error of its dt.
  const double dt = dt_ / time.unit;
  const double shortfall =
      time.precision == StoredTime::kSingle ? std::max(dt / static_cast<float>(dt) - 1, 0.0) : 0;
  const double error = time.rounding_error() * time.unit;
  return error + (size + error) * (shortfall + kFewRoundings);
}

std::int64_t StepClock::step_after_origin(double microseconds) const {
  const double steps = microseconds / dt_;
  const double step = std::floor(steps + std::abs(steps) * 2 * kFewRoundings);
  return static_cast<std::int64_t>(std::clamp(step, -0x1p62, 0x1p62)) - first_step_;
}

std::int64_t StepClock::step_near_edge(const StoredTime& time) const {
  const auto [whole, rest] = split_time(time);
  // The least is for the error in `rest`. A type too coarse to tell edges apart gives the nearest.
  constexpr double kFemtosecond = 1e-9;
  const double slack = std::clamp(slack_of(time), kFemtosecond, dt_ / 2);
  return step_after_origin(static_cast<double>(whole - origin_) + (rest + slack));
}

std::int64_t StepClock::step_of(std::int64_t microseconds) const {
  if (whole_dt_ != 0) return floor_divide(microseconds - origin_, whole_dt_) - first_step_;
  return step_after_origin(static_cast<double>(microseconds - origin_));
}

std::int64_t StepClock::start() const { return origin_ + std::llround(first_step_ * dt_); }

}  // namespace spiketrace::data
