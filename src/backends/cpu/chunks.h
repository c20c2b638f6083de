#pragma once

#include <span>
#include <vector>

#include "runtime/program.h"

// A value that one sweep leaves for the next would pass through a tape as long as the block, and so
// through the slower caches. But consecutive sweeps that go the same way can take turns, each doing
// a *chunk* of a few steps (strip mining). What only they exchange then needs rows for one chunk.
namespace spiketrace::cpu {

/// Consecutive sweeps that take turns.
struct SweepGroup {
  std::size_t first = 0;
  std::size_t count = 0;
  /// Never `any`, which can go either way.
  Sweep::Order order = Sweep::Order::forward;
};

std::vector<SweepGroup> group_sweeps(const Program& program);

/// A power of two. Chunks begin at its multiples.
std::int64_t chunk_steps(const Program& program);

/// How much of a tape is needed at once.
enum class TapeLife : std::uint8_t {
  block,  ///< all, as for any buffer that is no tape
  chunk,  ///< one chunk of each sample
  call,   ///< the rows of one call of a routine, since it stays within one sweep
};

/// By buffer.
std::vector<TapeLife> find_tape_lives(const Program& program);

}  // namespace spiketrace::cpu
