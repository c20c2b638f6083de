#pragma once

#include <compare>
#include <limits>
#include <vector>

#include "compiler/block_graph.h"
#include "runtime/program.h"

namespace spiketrace {

/// When a node runs. Elementwise nodes of one slot and width form one kernel.
struct Slot {
  static constexpr int kSetup = 0;
  /// The stages from this one up to kPerSample are sweeps over the steps.
  static constexpr int kFirstSweep = 1;
  static constexpr int kPerSample = std::numeric_limits<int>::max() - 1;
  static constexpr int kFinish = kPerSample + 1;

  /// Which sweep, or what comes before or after them.
  int stage = kSetup;
  /// Orders the kernels of one stage.
  int level = 0;

  auto operator<=>(const Slot&) const = default;
};

/// The order in which a stage takes the steps.
Sweep::Order order_of(int stage);

/// What a kernel reads for an operand, once expansions are looked through.
struct Source {
  NodeId node = -1;
  /// The node has width 1, and an elementwise kernel repeats it at every position.
  bool splat = false;
};

Source source_of(const Graph& graph, NodeId consumer, std::size_t k);

/// Each member has an entry for each node.
struct Timetable {
  /// A recurrence runs in the stage of its next value.
  std::vector<Slot> slots;
  /// Whether the node is computed in its slot.
  std::vector<bool> placed;
  /// Whether an elementwise kernel should compute it again from the recurrences, in place of
  /// reading it from a tape of its own.
  std::vector<bool> recomputed;
};

/// Only what lies on a recurrence's cycle is stepped through time. All else is hoisted into sweeps
/// that take many steps at once, or sunk into the kernel that uses it.
Timetable schedule_block(const BlockGraph& block);

}  // namespace spiketrace
