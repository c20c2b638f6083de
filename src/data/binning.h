#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "data/sample.h"
#include "data/step_clock.h"
#include "spiketrace/io/dataset.h"
#include "spiketrace/learn/batch.h"

namespace spiketrace::data {

inline constexpr std::int64_t kMaxSteps = std::int64_t{1} << 24;
inline constexpr std::int64_t kMaxChannels = std::int64_t{1} << 24;

/// step * kMaxChannels + channel, which sorts as events must.
using Place = std::int64_t;

/// Orders places by step. Most recordings already are, and so are left as they are.
void sort_by_step(std::span<Place> places);
/// `places` are in order of step. The events count their steps from `first_step`.
std::vector<Event> count_spikes(std::span<const Place> places, std::int64_t first_step,
                                bool binary);

/// Refuses spikes that have no place. Times before 0 have one only if `allows_negative`.
void check_spikes(std::span<const double> times, std::span<const double> channels,
                  bool allows_negative);

/// The spikes may come in any order. `type` gives the unit and the precision of their times.
Sample bin(std::span<const double> times, std::span<const double> channels, const Binning& binning,
           const StoredTime& type = {.unit = 1e6});

}  // namespace spiketrace::data
