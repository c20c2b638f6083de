#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/learning_rule.h"
#include "graph/step.h"
#include "spiketrace/compiler/report.h"

namespace spiketrace {

/// A hidden group: states that depend on one another position by position, as the voltage and the
/// adaptation of one layer do. Position j of them all is neuron j.
struct Group {
  bool updates(NodeId id) const { return std::ranges::binary_search(update, id); }

  /// Indices into Step::states.
  std::vector<int> states;
  /// The old states, the new ones and what lies between them, in rising order.
  std::vector<NodeId> update;
  /// The nodes at which parameters enter the update: products such as x @ w, and shared values,
  /// such as a bias, expanded to every sample. Each site has its own trace.
  std::vector<NodeId> sites;
  /// Those that only frozen parameters feed. They keep their numbers, and have no traces.
  std::set<NodeId> frozen_sites;
  /// The operations that mix neurons on some path from the old states to the new ones.
  std::vector<NodeId> mixers;
  /// The spikes that the group's own neurons fire.
  std::vector<NodeId> spikes;
  /// Those of them that reach the same step's loss other than through the update.
  std::vector<NodeId> output_spikes;
  /// For one state that fires no spikes and leaks by one fixed number: that number.
  std::optional<double> readout_leak;
};

/// A step, and what the compiler has found out about it under one rule.
struct Analysis {
  bool is_frozen(const StepParameter& parameter) const { return frozen.contains(parameter.path); }

  Step step;
  LearningRule rule;
  DType dtype = DType::float32;
  /// The user's choice of steps for a block, if any.
  std::optional<std::int64_t> block;
  /// The paths of the parameters that get no gradient, and so no traces.
  std::set<std::string> frozen;

  std::vector<Group> groups;
  /// For each parameter, the live nodes with rows that it enters through.
  std::vector<std::vector<NodeId>> uses;
  /// For each parameter, the groups that hold a trace of it.
  std::vector<std::vector<int>> traced_in;
  /// For each parameter with no trace, the kind of the diagnostic that says why.
  std::vector<std::string> exclusions;
  /// For each parameter, what its gradient leaves out.
  std::vector<std::vector<std::string>> dropped;
  std::vector<Diagnostic> diagnostics;
  MemoryNeed memory;
};

/// The name under which the public interface hands an Analysis around, unopened.
struct TraceGraph : Analysis {};

}  // namespace spiketrace
