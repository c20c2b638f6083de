// A readout y_t = kappa y_{t-1} + z_t w holds the spikes z filtered by kappa, so its derivative by
// a weight below is the trace of z, filtered alike. That holds only if
//
//   1. the spikes reach the loss through such readouts alone,
//   2. the group reaches those readouts through its spikes alone, and
//   3. between spikes and readouts lie only linear maps that are the same at every step.

#include "compiler/rules/readout_filter.h"

#include <algorithm>

#include "compiler/analysis/recurrence.h"

namespace spiketrace {
namespace {

bool is_among(const std::vector<NodeId>& nodes, NodeId id) {
  return std::ranges::find(nodes, id) != nodes.end();
}

bool is_fixed_linear_map(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  const auto is_shared = [&](NodeId operand) {
    return graph[operand].rate == Rate::shared || graph[operand].op == Op::expand;
  };
  if (node.op == Op::product || node.is(Opcode::multiply))
    return std::ranges::any_of(node.operands, is_shared);
  const bool is_sum = node.opcode == Opcode::add;  // Elementwise, or a fold.
  return is_sum || node.op == Op::view || node.is(Opcode::subtract) || node.is(Opcode::negate);
}

}  // namespace

std::vector<const Group*> readouts_matching_filter(const Analysis& analysis, const Group& group,
                                                   double kappa) {
  const Step& step = analysis.step;
  const Graph& graph = step.graph;
  std::vector<const Group*> readouts;
  std::vector<NodeId> readout_values;
  for (const Group& other : analysis.groups) {
    if (readout_leak(step, other) != kappa) continue;
    readouts.push_back(&other);
    readout_values.push_back(step.states[other.states[0]].next);
  }
  const std::vector<NodeId> spikes = spikes_of(step, group);
  const auto is_spike = [&](NodeId id) { return is_among(spikes, id); };
  const auto is_readout = [&](NodeId id) { return is_among(readout_values, id); };

  const NodeSet after_spikes = downstream(graph, spikes, [&](NodeId id, NodeId operand) {
    return !is_among(group.update, id) && !is_readout(operand);
  });
  const std::vector<NodeId> scored = step.scored();
  if (any_of(after_spikes, scored) && !std::ranges::all_of(scored, is_readout)) return {};

  const NodeSet around_spikes = downstream(graph, group.update, [&](NodeId id, NodeId operand) {
    return !is_spike(id) && !is_spike(operand);
  });
  if (any_of(around_spikes, readout_values)) return {};

  const NodeSet before_readouts =
      upstream(graph, readout_values, [&](NodeId id, NodeId) { return !is_spike(id); });
  for (NodeId id = 0; id < graph.size(); ++id) {
    const bool lies_between = after_spikes[id] && before_readouts[id] && !is_spike(id);
    if (lies_between && !is_fixed_linear_map(graph, id)) return {};
  }
  return readouts;
}

}  // namespace spiketrace
