#pragma once

#include <vector>

#include "backends/cpu/workspace.h"

namespace spiketrace::cpu {

/// Where a program's buffers lie: in the caller's arrays, in memory of its own, in the workspace's
/// arena, or in a worker's tile.
class Placement {
 public:
  Placement(const Program& program, Workspace& workspace);

  /// Finds room for every buffer of this launch.
  void bind(const Launch& launch);
  /// Points the worker's views at the tile of samples that begins at `first`.
  void enter_tile(Worker& worker, std::int64_t first) const;

  /// By buffer. Those of a tile have no data.
  const std::vector<BufferView>& views() const { return views_; }
  std::int64_t row_bytes(std::int32_t buffer) const { return row_bytes_[buffer]; }
  /// The samples of a tile, in this launch.
  std::int64_t tile() const { return tile_; }

 private:
  void allocate_shared(const Buffer& buffer);
  std::int64_t choose_tile(const Launch& launch) const;
  /// Whether it lives no longer than a tile's sweeps, and so lies in a worker's memory.
  bool is_tiled(std::size_t buffer) const;
  BufferView view_of_port(std::size_t index, const Launch& launch) const;

  const Program& program_;
  Workspace& workspace_;
  std::vector<Memory> shared_;
  /// Whether a product of reals lies inside a recurrence, where only a wide tile can share weights.
  bool steps_densely_ = false;
  /// By buffer.
  std::vector<std::int64_t> row_bytes_;
  std::vector<bool> is_carried_;
  std::vector<BufferView> views_;
  std::vector<std::int64_t> offsets_;
  std::int64_t tile_ = 1, tile_bytes_ = 0;
};

}  // namespace spiketrace::cpu
