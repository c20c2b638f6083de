#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "spiketrace/learn/batch.h"

namespace spiketrace::io {

inline constexpr std::int64_t kMaxSteps = std::int64_t{1} << 24;
inline constexpr std::int64_t kMaxChannels = std::int64_t{1} << 24;

/// How spike times become steps: step k holds the spikes with k dt <= t < (k + 1) dt.
struct Binning {
  /// In seconds. Spike times cannot be read without it.
  std::optional<double> dt;
  /// Pads or cuts every recording to this length. Otherwise each ends at its last spike.
  std::optional<std::int64_t> steps;
  /// A channel that fired in a step gives 1, and not its number of spikes.
  bool binary = false;

  bool operator==(const Binning&) const = default;
};

struct BinnedRecording {
  /// In order of step and then channel, with at most one event for each.
  std::vector<Event> events;
  std::int64_t steps = 0;
  /// One more than the highest channel that fired.
  std::int64_t channels = 0;
  /// Spikes that came after the last step.
  std::int64_t cut = 0;
};

/// The spikes may come in any order.
BinnedRecording bin(std::span<const double> times, std::span<const double> channels,
                    const Binning& binning);

}  // namespace spiketrace::io
