#pragma once

#include <span>
#include <vector>

#include "backends/cpu/placement.h"
#include "backends/cpu/routine.h"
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
  CpuSweep(const Sweep& sweep, const Setting& setting, const Placement& placement,
           Workspace& workspace);

  /// Whether several threads could share a single row of one of its kernels.
  bool has_wide_rows() const;
  void run(const Tile& tile) const;

 private:
  using RoutineSpan = std::span<const RoutinePtr>;

  bool is_backward() const { return sweep_.order == Sweep::Order::backward; }
  void run_loops(const Tile& tile) const;
  void run_by_sample(const Tile& tile, RoutineSpan routines, std::int64_t steps) const;
  void run_by_step(const Tile& tile, RoutineSpan routines, std::int64_t steps) const;
  void run_kernels(const Tile& tile, RoutineSpan routines, const RowSpan& rows) const;
  void run_in_slices(Worker& worker, RoutineSpan routines, const RowSpan& rows) const;
  void copy_rows(const Tile& tile, Ref from, std::int64_t from_step, Ref to,
                 std::int64_t to_step) const;

  const Sweep& sweep_;
  const Placement& placement_;
  Workspace& workspace_;
  /// The independent maps come first, and then the other kernels in their order.
  Routines routines_;
  std::size_t independent_maps_ = 0;
};

}  // namespace spiketrace::cpu
