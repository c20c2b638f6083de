#include "data/binning.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"

namespace spiketrace::data {

double step_of(double time, double dt) {
  // A time on an edge belongs to the later step, though 0.29 / 0.01 is 28.999999999999996.
  constexpr double kEdgeSlack = 1 + 0x1p-50;
  return std::floor(time / dt * kEdgeSlack);
}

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

BinnedRecording bin(std::span<const double> times, std::span<const double> channels,
                    const Binning& binning) {
  if (times.size() != channels.size()) {
    fail("it has {} times but {} units; each spike needs one of each", times.size(),
         channels.size());
  }
  const double dt = binning.dt.value();
  BinnedRecording result{.steps = binning.steps.value_or(1)};
  std::vector<Place> places;
  places.reserve(times.size());
  for (std::size_t i = 0; i < times.size(); ++i) {
    const double channel = channels[i];
    if (!std::isfinite(times[i]) || times[i] < 0) {
      fail("spike {} has the time {}; times are seconds from 0", i, times[i]);
    }
    if (channel < 0 || channel >= kMaxChannels || channel != std::floor(channel)) {
      fail("spike {} has the unit {}; units are whole numbers from 0 to {}", i, channel,
           kMaxChannels - 1);
    }
    result.channels = std::max<std::int64_t>(result.channels, channel + 1);
    const double step = step_of(times[i], dt);
    if (binning.steps && step >= *binning.steps) {
      ++result.cut;
    } else if (step >= kMaxSteps) {
      fail(
          "spike {} at time {} falls past step {}, the limit, with dt = {}; if times are not in "
          "seconds, give dt in their unit",
          i, times[i], kMaxSteps, dt);
    } else {
      places.push_back(static_cast<Place>(step * kMaxChannels + channel));
      result.steps = std::max<std::int64_t>(result.steps, step + 1);
    }
  }
  std::ranges::sort(places);
  result.events = count_spikes(places, 0, binning.binary);
  return result;
}

}  // namespace spiketrace::data
