#pragma once

#include <vector>

#include "backends/cpu/chunks.h"

namespace spiketrace::cpu {

/// A *frame* holds one row each of several buffers, side by side. They are written by one sweep
/// and live equally long. Generated code then reaches them all from one register, and the cache
/// sees one stream where it would see many. A buffer that shares with none is a frame by itself.
class Frames {
 public:
  /// Unless `joins`, no two buffers share a frame.
  Frames(const Program& program, const std::vector<TapeLife>& lives, bool joins);

  /// The row with which this row's frame begins.
  Ref first_of(Ref ref) const { return {places_[ref.buffer].first, ref.shift}; }
  std::int64_t offset_of(std::int32_t buffer) const { return places_[buffer].offset; }
  /// Of the whole frame that holds this buffer.
  std::int64_t bytes_of(std::int32_t buffer) const { return places_[places_[buffer].first].bytes; }
  /// Whether it has a row for every step of a block.
  bool spans_block(std::int32_t buffer) const { return spans_block_[buffer]; }

 private:
  struct Place {
    std::int32_t first = 0;
    std::int64_t offset = 0;
    /// Set for a frame's first buffer.
    std::int64_t bytes = 0;
  };
  std::vector<Place> places_;
  std::vector<bool> spans_block_;
};

}  // namespace spiketrace::cpu
