#pragma once

#include <cstdint>

namespace spiketrace::gpu {

/// The choices that only a measurement on hardware can settle. docs/gpu.md lists them for users.
struct Tuning {
  /// The defaults, changed as SPIKETRACE_GPU_TUNING says, as in "in_flight=16,graphs=0".
  static Tuning from_environment();

  /// The most threads in the work-group that takes a sample through a sweep.
  std::int64_t lanes = 512;
  /// The widest row that one work-group takes alone.
  std::int64_t widest = 16384;
  /// The loads that a sum issues before it adds any.
  std::int64_t in_flight = 8;
  /// A product of reals is tiled if it has more multiplications than this for each row.
  std::int64_t tile_above = 4096;
  /// In a recurrence that costs several launches a step, so all its products must have more than
  /// this.
  std::int64_t step_tile_above = 1 << 18;
  /// The samples in a tile there, in sixteens.
  std::int64_t step_tile_height = 2;
  /// Whether rows may lie in registers and in a work-group's memory.
  std::int64_t on_chip = 1;
  /// Whether the launches of a recurrence are recorded, and replayed as one.
  std::int64_t graphs = 1;
};

}  // namespace spiketrace::gpu
