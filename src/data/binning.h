#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "data/step_clock.h"
#include "spiketrace/io/dataset.h"
#include "spiketrace/learn/batch.h"

namespace spiketrace::data {

inline constexpr std::int64_t kMaxSteps = std::int64_t{1} << 24;
inline constexpr std::int64_t kMaxChannels = std::int64_t{1} << 24;

/// step * kMaxChannels + channel, which sorts as events must.
using Place = std::int64_t;

/// `places` are sorted. The events count their steps from `first_step`.
std::vector<Event> count_spikes(std::span<const Place> places, std::int64_t first_step,
                                bool binary);

struct BinnedRecording {
  /// In order of step and then channel, with at most one event for each.
  std::vector<Event> events;
  std::int64_t steps = 0;
  /// One more than the highest channel that fired.
  std::int64_t channels = 0;
  /// Spikes that came after the last step.
  std::int64_t cut = 0;
};

/// Refuses spikes that have no place. Times before 0 have one only if `allows_negative`.
void check_spikes(std::span<const double> times, std::span<const double> channels,
                  bool allows_negative);

/// The spikes may come in any order. `type` gives the unit and the precision of their times.
BinnedRecording bin(std::span<const double> times, std::span<const double> channels,
                    const Binning& binning, const StoredTime& type = {.unit = 1e6});

}  // namespace spiketrace::data
