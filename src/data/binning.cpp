#include "data/binning.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "base/fail.h"
#include "data/spike_kernels.h"
#include "events/kernels/kernels.h"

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

std::int64_t step_in(Place place) { return place / kMaxChannels; }

/// Turns spikes into events, a step at a time, in order of channel. Where a step has many spikes
/// for its channels, it tallies them in a table and lists a bit for each channel, which is several
/// times as fast as sorting.
class SpikeCounter {
 public:
  SpikeCounter(std::size_t spikes, std::int64_t channels, bool binary)
      : words_(words_for(channels)), most_(binary ? 1 : std::numeric_limits<std::uint32_t>::max()) {
    events_.reserve(spikes);
  }

  void add_step(std::int64_t step, std::span<std::uint32_t> channels) {
    constexpr std::int64_t kMostWordsForSpike = 4;
    const bool is_crowded = words_ <= kMostWordsForSpike * std::ssize(channels);
    is_crowded ? tally(step, channels) : sort(step, channels);
  }

  std::vector<Event> take() { return std::move(events_); }

 private:
  void tally(std::int64_t step, std::span<const std::uint32_t> channels) {
    fired_.assign(words_, 0);
    counts_.resize(words_ * kWordBits);
    std::uint32_t* const counts = counts_.data();
    Word* const fired = fired_.data();
    for (const std::uint32_t channel : channels) {
      ++counts[channel];
      fired[channel / kWordBits] |= Word{1} << channel % kWordBits;
    }
    if (listed_.size() < channels.size() + kCompactSlack)
      listed_.resize(channels.size() + kCompactSlack);
    const std::int64_t count = bit_kernels().compact(
        fired_.data(), words_, static_cast<double>(channels.size()) / words_, listed_.data());
    // Filling a short list and appending it is quicker than growing the long one first.
    if (std::ssize(of_step_) < count) of_step_.resize(count);
    Event* out = of_step_.data();
    const std::uint32_t most = most_;
    for (const std::uint32_t channel : std::span(listed_).first(count))
      *out++ = event_of(step, channel, std::min(std::exchange(counts[channel], 0), most));
    events_.insert(events_.end(), of_step_.data(), out);
  }

  void sort(std::int64_t step, std::span<std::uint32_t> channels) {
    std::ranges::sort(channels);
    for (auto first = channels.begin(); first != channels.end();) {
      const auto end = std::find_if(first, channels.end(), [&](auto at) { return at != *first; });
      events_.push_back(event_of(step, *first, std::min<std::uint32_t>(end - first, most_)));
      first = end;
    }
  }

  static Event event_of(std::int64_t step, std::uint32_t channel, std::uint32_t spikes) {
    return {static_cast<std::int32_t>(step), static_cast<std::int32_t>(channel),
            static_cast<float>(spikes)};
  }

  std::int64_t words_;
  std::uint32_t most_;
  /// All zero between steps.
  std::vector<std::uint32_t> counts_;
  std::vector<Word> fired_;
  std::vector<std::uint32_t> listed_;
  std::vector<Event> of_step_, events_;
};

/// A sample's spikes, checked, in order of time.
struct OrderedSpikes {
  OrderedSpikes(std::span<const double> given_times, std::span<const double> given_channels,
                bool allows_negative)
      : times(given_times), channels(given_channels.size()) {
    // One quick pass serves nearly every file.
    if (times.size() == given_channels.size()) {
      highest = spike_kernels().take_plain_channels(times, given_channels, channels.data());
      if (highest >= 0) return;
    }
    check_spikes(times, given_channels, allows_negative);
    std::vector<std::pair<double, std::uint32_t>> spikes;
    for (std::size_t i = 0; i < times.size(); ++i) spikes.emplace_back(times[i], given_channels[i]);
    std::ranges::sort(spikes);
    for (std::size_t i = 0; i < spikes.size(); ++i) {
      sorted_times.push_back(spikes[i].first);
      channels[i] = spikes[i].second;
    }
    times = sorted_times;
    highest = std::ranges::max(channels);
  }

  std::span<const double> times;
  std::vector<std::uint32_t> channels;
  std::int64_t highest = 0;
  /// What `times` views, if they were given out of order.
  std::vector<double> sorted_times;
};

/// How many of `times` pass `is_early`, which the first does. Doubling the stride asks about few of
/// them, whether those are few or many.
std::size_t count_early(std::span<const double> times, const auto& is_early) {
  std::size_t stride = 1;
  while (stride < times.size() && is_early(times[stride])) stride *= 2;
  const auto end = times.begin() + std::min(stride, times.size());
  return std::partition_point(times.begin() + stride / 2 + 1, end, is_early) - times.begin();
}

/// The same for a test that is slow, and should hold until about the time `edge`.
std::size_t count_early(std::span<const double> times, double edge, const auto& is_early) {
  constexpr std::size_t kStride = 8;
  std::size_t guess = 0;
  while (guess + kStride < times.size() && times[guess + kStride] < edge) guess += kStride;
  const auto rest = times.subspan(guess + 1).first(std::min(kStride, times.size() - guess - 1));
  guess += std::ranges::count_if(rest, [=](double time) { return time < edge; });
  const std::size_t known = guess > 0 && is_early(times[guess]) ? guess : 0;
  return known + count_early(times.subspan(known), is_early);
}

}  // namespace

void sort_by_step(std::span<Place> places) {
  if (!std::ranges::is_sorted(places, {}, step_in)) std::ranges::sort(places);
}

std::vector<Event> count_spikes(std::span<const Place> places, std::int64_t first_step,
                                bool binary) {
  std::vector<std::uint32_t> channels(places.size());
  std::ranges::transform(places, channels.begin(),
                         [](Place place) { return place % kMaxChannels; });
  if (channels.empty()) return {};
  SpikeCounter counter(places.size(), std::ranges::max(channels) + 1, binary);
  for (std::size_t first = 0, end = 0; first < places.size(); first = end) {
    const std::int64_t step = step_in(places[first]);
    while (end < places.size() && step_in(places[end]) == step) ++end;
    counter.add_step(step - first_step, std::span(channels).subspan(first, end - first));
  }
  return counter.take();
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

Sample bin(std::span<const double> times, std::span<const double> channels, const Binning& binning,
           const StoredTime& type) {
  const std::string start = binning.start.value_or("zero");
  OrderedSpikes spikes(times, channels, start == "first");
  const double dt = binning.dt.value();
  const int precision = precision_for_edges(times, type, dt);
  const auto stored = [&](double time) { return StoredTime{time, type.unit, precision}; };
  const StepClock clock({.dt = dt, .start = start},
                        stored(times.empty() || start == "zero" ? 0 : spikes.times[0]), false);
  const auto step_of = [&](double time) {
    return std::max<std::int64_t>(clock.step_of(stored(time)), 0);
  };
  Sample sample{.steps = binning.steps.value_or(1)};
  if (times.empty()) return sample;
  sample.channels = spikes.highest + 1;
  SpikeCounter counter(times.size(), sample.channels, binning.binary);
  const auto origin = static_cast<double>(clock.start());
  for (std::size_t first = 0; first < times.size();) {
    const std::int64_t step = step_of(spikes.times[first]);
    if (binning.steps && step >= *binning.steps) {
      sample.cut = static_cast<std::int64_t>(times.size() - first);
      break;
    }
    if (step >= kMaxSteps) {
      fail(
          "spike {} at time {} falls past step {}, the limit, with dt = {}; if times are not in "
          "seconds, give their unit with --time-unit",
          std::ranges::find(times, spikes.times[first]) - times.begin(), spikes.times[first],
          kMaxSteps, dt);
    }
    const double edge = (origin + static_cast<double>(step + 1) * dt * 1e6) / type.unit;
    const std::size_t count = count_early(spikes.times.subspan(first), edge,
                                          [&](double time) { return step_of(time) <= step; });
    counter.add_step(step, std::span(spikes.channels).subspan(first, count));
    sample.steps = std::max(sample.steps, step + 1);
    first += count;
  }
  sample.events = counter.take();
  return sample;
}

}  // namespace spiketrace::data
