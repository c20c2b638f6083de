#pragma once

#include <tuple>
#include <vector>

#include "backends/cpu/frames.h"
#include "backends/cpu/workspace.h"

namespace spiketrace::cpu {

/// Where a program's buffers lie: in the caller's arrays, in memory of its own, in the workspace's
/// arena, or in a worker's tile.
class Placement {
 public:
  /// 0 or 1, by buffer.
  using Marks = std::vector<std::uint8_t>;

  Placement(const Program& program, Workspace& workspace);

  /// Finds room for every buffer of this launch. One with a row for each step lives only as long
  /// as a tile, unless it is marked as read in the finish.
  void bind(const Launch& launch, const Marks& is_read_in_finish);
  /// Points the worker's views at the tile of samples that begins at `first`.
  void enter_tile(Worker& worker, std::int64_t first) const;

  /// By buffer. Those of a tile have no data.
  const std::vector<BufferView>& views() const { return views_; }
  std::int64_t row_bytes(std::int32_t buffer) const { return row_bytes_[buffer]; }
  const Frames& frames() const { return frames_; }
  /// The steps of a chunk.
  std::int64_t chunk() const { return chunk_; }
  /// The samples of a tile, in this launch.
  std::int64_t tile() const { return tile_; }
  /// Whether a routine that may take either gets more rows from one sample than from one step.
  bool has_more_steps_than_samples() const { return has_more_steps_; }

 private:
  void lay_out(const Launch& launch);
  void allocate_shared(std::int32_t index);
  BufferView space_frames(std::int32_t buffer, std::int64_t steps) const;
  std::int64_t bytes_needed(std::int32_t buffer, const Launch& launch) const;
  std::int64_t choose_tile(const Launch& launch) const;
  /// Whether it lives no longer than a tile's sweeps, and so lies in a worker's memory.
  bool is_tiled(std::size_t buffer) const;
  BufferView view_of_port(std::size_t index, const Launch& launch) const;

  const Program& program_;
  Workspace& workspace_;
  std::vector<TapeLife> lives_;
  Frames frames_;
  std::int64_t chunk_;
  std::vector<Memory> shared_;
  /// The samples that the products of reals inside recurrences need in a tile to share their
  /// weights. 0 if there are none.
  std::int64_t dense_rows_ = 0;
  /// By buffer.
  std::vector<std::int64_t> row_bytes_;
  std::vector<bool> is_carried_;
  Marks is_read_in_finish_;
  std::vector<BufferView> views_;
  std::vector<std::int64_t> offsets_;
  std::vector<std::int32_t> ports_, in_tile_, in_arena_;
  /// The samples and steps, and whether rows catch up. A stream launches the same again and again.
  std::tuple<std::int64_t, std::int64_t, bool> laid_out_for_;
  std::int64_t tile_ = 1, tile_bytes_ = 0, arena_bytes_ = 0;
  bool has_more_steps_ = false;
};

}  // namespace spiketrace::cpu
