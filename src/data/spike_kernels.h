#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "spiketrace/learn/batch.h"

// The SIMD loops that every spike of a data set passes through.
namespace spiketrace::data {

/// A word of store/packed_events.cpp has a count of spikes in so many low bits, and a gap above.
inline constexpr int kCountBits = 4;
inline constexpr int kMostCount = (1 << kCountBits) - 1;
/// The least gap that a word cannot hold.
inline constexpr int kFarGap = (1 << (16 - kCountBits)) - 1;
/// So many gaps add up to less than 2^20.
inline constexpr std::size_t kMostUnpacked = 256;

struct SpikeKernels {
  /// If the times rise from 0 and the channels are sound, writes those as integers and returns the
  /// highest. Otherwise returns -1. There are as many times as channels.
  std::int32_t (*take_plain_channels)(std::span<const double> times, std::span<const double> given,
                                      std::uint32_t* channels);
  /// 0 if there are none.
  std::int32_t (*highest_channel)(std::span<const Event> events);
  /// Writes a word for each event but the first, from which the first gap counts, and returns how
  /// many it has written. It stops at or before the first that needs more than a word.
  std::size_t (*pack_near)(std::span<const Event> events, std::int32_t width, std::uint16_t* words);
  /// The inverse, for at most kMostUnpacked words, which follow that of the event `before`.
  std::size_t (*unpack_near)(std::span<const std::uint16_t> words, std::int32_t width, Event before,
                             Event* events);
};

/// For the widest instruction set that this processor has.
const SpikeKernels& spike_kernels();

}  // namespace spiketrace::data
