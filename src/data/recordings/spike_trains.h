#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/recordings/decoder.h"
#include "formats/numbers.h"

namespace spiketrace::data {

/// A list of spike times for each unit, as NWB and MATLAB's cell arrays hold them.
struct SpikeTrains {
  std::string file, format;
  /// Each unit's number of spikes.
  std::vector<std::int64_t> counts;
  /// Gives a unit's times from one of its spikes on: at least that one, and perhaps more numbers
  /// than the unit has. The view lasts until the next call.
  std::function<formats::Numbers(std::size_t unit, std::int64_t spike)> read;
  /// Where the format fixes it.
  std::optional<std::string> time_unit;
};

/// A unit is a channel, counted from 0. The trains are merged in the order of time.
std::unique_ptr<Decoder> open_spike_trains(SpikeTrains trains, const RecordingOptions& options);

}  // namespace spiketrace::data
