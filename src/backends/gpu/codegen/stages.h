#pragma once

#include <span>

#include "backends/gpu/codegen/loops.h"

namespace spiketrace::gpu {

/// What has its own work-groups: the whole launch, each sample, or each step of each sample.
enum class Grid : std::uint8_t { one, samples, samples_and_steps };

/// The loops of the setup, of one sweep, or of the finish.
struct Stage {
  enum class Part : std::uint8_t { setup, sweeps, finish };

  bool is_recurrent() const {
    return order == Sweep::Order::forward || order == Sweep::Order::backward;
  }
  /// Calls `visit(loop)` on all of them.
  void for_each_loop(auto&& visit) const {
    for (const std::vector<Loop>* some : {&before, &loops, &after}) {
      for (const Loop& loop : *some) visit(loop);
    }
  }

  Part part = Part::sweeps;
  Grid grid = Grid::one;
  Sweep::Order order = Sweep::Order::once;
  /// Only a recurrence has any before and after its steps. Those before see the first step, and
  /// those after the one past the last.
  std::vector<Loop> before, loops, after;
};

/// In order, and without the loops whose results nothing reads.
std::vector<Stage> write_stages(const Program& program, const Target& target, Layout& layout);

/// Loops that need no barrier between them.
using Phase = std::vector<Loop>;

/// Gives each loop the earliest phase that those before it allow.
std::vector<Phase> into_phases(std::vector<Loop> loops);
bool need_barrier(const Phase& a, const Phase& b);

}  // namespace spiketrace::gpu
