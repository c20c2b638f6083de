#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "spiketrace/learn/batch.h"

namespace spiketrace::data {

/// Any events, without loss. Counts of spikes that come in order take a sixth of the room.
std::vector<std::uint16_t> pack_events(std::span<const Event> events);
std::vector<Event> unpack_events(std::span<const std::uint16_t> words);

}  // namespace spiketrace::data
