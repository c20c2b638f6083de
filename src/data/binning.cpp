#include "data/binning.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "base/fail.h"

namespace spiketrace::data {

namespace {

/// float16 is so coarse that many times which fell anywhere are rounded to what an edge is rounded
/// to. So its times count as exact, unless they all lie on the ticks of a clock.
int precision_for_edges(std::span<const double> times, const StoredTime& type, double dt) {
  const auto all_lie_on = [&](double seconds) {
    const double tick = seconds * 1e6 / type.unit;
    return std::ranges::all_of(times, [&](double time) {
      const double error = StoredTime{time, type.unit, type.precision}.rounding_error();
      return std::abs(std::remainder(time, tick)) <= error * (1 + 0x1p-20);
    });
  };
  if (type.precision != StoredTime::kHalf || all_lie_on(dt) || all_lie_on(1e-3))
    return type.precision;
  return StoredTime::kExact;
}

}  // namespace

std::vector<Event> count_spikes(std::span<const Place> places, std::int64_t first_step,
                                bool binary) {
  std::vector<Event> events;
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (i == 0 || places[i] != places[i - 1]) {
      events.push_back({.step = static_cast<std::int32_t>(places[i] / kMaxChannels - first_step),
                        .channel = static_cast<std::int32_t>(places[i] % kMaxChannels)});
    } else if (!binary) {
      ++events.back().value;
    }
  }
  events.shrink_to_fit();
  return events;
}

void check_spikes(std::span<const double> times, std::span<const double> channels,
                  bool allows_negative) {
  if (times.size() != channels.size()) {
    fail("it has {} times but {} units; each spike needs one of each", times.size(),
         channels.size());
  }
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (!std::isfinite(times[i]) || (times[i] < 0 && !allows_negative)) {
      fail(
          "spike {} has the time {}; times are finite, and count from 0 unless binning.start is "
          "\"first\"",
          i, times[i]);
    }
    const double channel = channels[i];
    if (!(channel >= 0 && channel < kMaxChannels) ||
        channel != static_cast<std::int32_t>(channel)) {
      fail("spike {} has the unit {}; units are whole numbers from 0 to {}", i, channel,
           kMaxChannels - 1);
    }
  }
}

BinnedRecording bin(std::span<const double> times, std::span<const double> channels,
                    const Binning& binning, const StoredTime& type) {
  const std::string start = binning.start.value_or("zero");
  check_spikes(times, channels, start == "first");
  const double dt = binning.dt.value();
  const int precision = precision_for_edges(times, type, dt);
  const auto stored = [&](double time) { return StoredTime{time, type.unit, precision}; };
  const StepClock clock({.dt = dt, .start = start},
                        stored(times.empty() || start == "zero" ? 0 : std::ranges::min(times)),
                        false);
  BinnedRecording result{.steps = binning.steps.value_or(1)};
  std::vector<Place> places;
  places.reserve(times.size());
  for (std::size_t i = 0; i < times.size(); ++i) {
    const auto channel = static_cast<std::int64_t>(channels[i]);
    result.channels = std::max(result.channels, channel + 1);
    const std::int64_t step = std::max<std::int64_t>(clock.step_of(stored(times[i])), 0);
    if (binning.steps && step >= *binning.steps) {
      ++result.cut;
    } else if (step >= kMaxSteps) {
      fail(
          "spike {} at time {} falls past step {}, the limit, with dt = {}; if times are not in "
          "seconds, give their unit with --time-unit",
          i, times[i], kMaxSteps, dt);
    } else {
      places.push_back(step * kMaxChannels + channel);
      result.steps = std::max(result.steps, step + 1);
    }
  }
  std::ranges::sort(places);
  result.events = count_spikes(places, 0, binning.binary);
  return result;
}

}  // namespace spiketrace::data
