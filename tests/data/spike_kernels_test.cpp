// Binning and packing on every instruction set, against plain loops.

#include <algorithm>
#include <cmath>
#include <map>

#include "data/binning.h"
#include "data/spike_kernels.h"
#include "data/store/packed_events.h"
#include "spiketrace/base/random.h"
#include "support/instruction_sets.h"

namespace spiketrace::data {
namespace {

using test::for_each_instruction_set;

TEST(PlainChannels, AreTakenUnlessAFaultLiesAnywhere) {
  for_each_instruction_set([] {
    const auto take = spike_kernels().take_plain_channels;
    for (const int count : {1, 2, 8, 9, 10, 27}) {
      std::vector<double> times(count);
      std::vector<double> given(count);
      for (int k = 0; k < count; ++k) {
        times[k] = std::floor(k / 2.0);
        given[k] = k * 7 % 11;
      }
      std::vector<std::uint32_t> channels(count);
      for (int k = 0; k < count; ++k) {
        const auto with = [&](std::vector<double> numbers, double changed) {
          numbers[k] = changed;
          return numbers;
        };
        const std::vector<double> widest = with(given, kMaxChannels - 1);
        ASSERT_EQ(take(times, widest, channels.data()), kMaxChannels - 1) << count << " " << k;
        ASSERT_TRUE(std::ranges::equal(channels, widest));
        for (const double channel : {-1.0, -0.5, 2.5, 1.0 * kMaxChannels, 1e300, std::nan("")})
          ASSERT_EQ(take(times, with(given, channel), channels.data()), -1) << k << " " << channel;
        for (const double time : {(k > 0 ? times[k - 1] : 0) - 0.25, HUGE_VAL, std::nan("")})
          ASSERT_EQ(take(with(times, time), given, channels.data()), -1) << k << " " << time;
      }
    }
  });
}

/// In order. Most fit a word, in runs that are longer than any vector.
std::vector<Event> mostly_near_events(Random& random, std::int64_t width) {
  const std::vector<std::int64_t> widest_gaps{1, 20, kFarGap - 1};
  const std::vector<float> odd_values{16, 0, -0.0F, 0.5F, -1, 1.5F, 14.999F, 3e38F, 1e-45F};
  const std::int64_t widest_gap = widest_gaps[random.below(3)];
  const double odd_share = random.below(2) * 0.02;
  std::vector<Event> events(1 + random.below(700));
  std::int64_t place = width - 1;
  for (Event& event : events) {
    const bool is_odd = random.uniform() < odd_share;
    event = {static_cast<std::int32_t>(place / width), static_cast<std::int32_t>(place % width),
             is_odd ? odd_values[random.below(9)] : 1.0F + random.below(kMostCount)};
    const bool is_far = random.uniform() < odd_share;
    place += is_far ? kFarGap + random.below(2) * 256 * width : widest_gap - random.below(2);
  }
  return events;
}

std::size_t words_needed(const std::vector<Event>& events, std::int64_t width) {
  std::size_t words = pack_events({}).size();
  std::int64_t last = 0;
  for (const auto& [step, channel, value] : events) {
    const std::int64_t place = step * width + channel;
    const bool is_count = value >= 1 && value <= kMostCount && value == std::floor(value);
    words += 1 + (place - last < kFarGap ? 0 : 4) + (is_count ? 0 : 2);
    last = place;
  }
  return words;
}

TEST(PackedEvents, LoseNothingAndWasteNothingInLongRuns) {
  for_each_instruction_set([] {
    Random random(3);
    for (const std::int64_t width :
         Dims{1, 2, 3, 700, 4095, 4097, kMaxChannels - 1, kMaxChannels}) {
      for (int trial = 0; trial < 20; ++trial) {
        std::vector<Event> events = mostly_near_events(random, width);
        const std::vector<std::uint16_t> words = pack_events(events);
        ASSERT_EQ(words.size(), words_needed(events, width)) << width << " " << trial;
        ASSERT_EQ(unpack_events(words), events) << width << " " << trial;
        std::swap(events[random.below(std::ssize(events))], events.back());
        ASSERT_EQ(unpack_events(pack_events(events)), events) << width << " " << trial;
      }
    }
  });
}

std::vector<Event> binned_one_by_one(const std::vector<double>& times,
                                     const std::vector<double>& channels, const Binning& binning,
                                     const StoredTime& type) {
  const auto stored = [&](double time) { return StoredTime{time, type.unit, type.precision}; };
  const StepClock clock(binning, stored(binning.start == "first" ? times[0] : 0), false);
  std::map<std::pair<std::int32_t, std::int32_t>, float> counts;
  for (std::size_t k = 0; k < times.size(); ++k)
    ++counts[{clock.step_of(stored(times[k])), channels[k]}];
  std::vector<Event> events;
  events.reserve(counts.size());
  for (const auto& [place, count] : counts) events.push_back({place.first, place.second, count});
  return events;
}

TEST(Bin, GivesEachSpikeTheStepThatTheClockGivesIt) {
  Random random(4);
  for (int trial = 0; trial < 200; ++trial) {
    const bool is_single = trial % 2 == 0;
    const bool starts_late = trial % 3 == 0;
    const StoredTime type{.unit = trial % 5 == 0 ? 1e3 : 1e6,
                          .precision = is_single ? StoredTime::kSingle : StoredTime::kDouble};
    // Many times lie on an edge, as nearly as their type can say.
    const double dt = std::array{0.01, 1.0 / 30, 1e-7}[random.below(3)];
    const Binning binning{.dt = dt, .start = starts_late ? "first" : "zero"};
    std::vector<double> times(1 + random.below(1 << random.below(11)));
    std::vector<double> channels(times.size());
    for (std::size_t k = 0; k < times.size(); ++k) {
      const double time =
          ((starts_late ? 1234 : 0) + random.below(120) / 4.0) * dt * 1e6 / type.unit;
      times[k] = is_single ? static_cast<float>(time) : time;
      channels[k] = random.below(70);
    }
    std::ranges::sort(times);
    ASSERT_EQ(bin(times, channels, binning, type).events,
              binned_one_by_one(times, channels, binning, type))
        << trial;
  }
}

}  // namespace
}  // namespace spiketrace::data
