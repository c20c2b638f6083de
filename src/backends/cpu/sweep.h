#pragma once

#include <span>
#include <vector>

#include "backends/cpu/placement.h"
#include "backends/cpu/routine_maker.h"
#include "backends/cpu/workspace.h"

namespace spiketrace::cpu {

/// The samples that one worker takes through the sweeps.
struct Tile {
  Worker& worker;
  std::int64_t samples;
  const Launch& launch;
  /// Whether some sweep of the program has wide rows. Its kernels then run in slices.
  bool is_wide;
};

/// A sweep, made ready to run.
class CpuSweep {
 public:
  /// `order` is that of its group.
  CpuSweep(const Sweep& sweep, Sweep::Order order, const RoutineMaker& maker,
           const Placement& placement, Workspace& workspace);

  /// Whether several threads could share a single row of one of its kernels.
  bool has_wide_rows() const;

  /// Copies in what the recurrences start from.
  void begin(const Tile& tile) const;
  /// Runs one chunk. A recurrence's chunks must come in its order.
  void run(const Tile& tile, Slice::Range steps) const;
  /// Copies out what the recurrences end with.
  void end(const Tile& tile) const;

 private:
  using RoutineSpan = std::span<const RoutinePtr>;

  bool is_backward() const { return direction_ < 0; }
  void run_rounds(const Tile& tile, RoutineSpan routines, const RowSpan& rows,
                  const Rounds& rounds) const;
  void run_in_slices(Worker& worker, RoutineSpan routines, const RowSpan& rows) const;
  void copy_rows(const Tile& tile, Ref from, std::int64_t from_step, Ref to,
                 std::int64_t to_step) const;

  const Sweep& sweep_;
  int direction_;
  const Placement& placement_;
  Workspace& workspace_;
  /// Those that may take many steps of a sample at once, and those that take one step at a time.
  Routines along_steps_, step_by_step_;
};

/// Takes a tile through a group of sweeps, chunk by chunk.
void run_sweep_group(std::span<const CpuSweep> sweeps, Sweep::Order order, const Tile& tile,
                     std::int64_t chunk);

}  // namespace spiketrace::cpu
