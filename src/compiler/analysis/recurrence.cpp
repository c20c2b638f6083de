#include "compiler/analysis/recurrence.h"

#include <algorithm>

#include "compiler/analysis/groups.h"

namespace spiketrace {

NodeSet recurrent_paths(const Step& step, const Group& group) {
  const EdgeFilter has_rows = within_samples(step.graph);
  const NodeSet after_old = downstream(step.graph, previous_nodes(step, group), has_rows);
  NodeSet between = upstream(step.graph, next_nodes(step, group), has_rows);
  for (NodeId id = 0; id < step.graph.size(); ++id) between[id] = between[id] && after_old[id];
  return between;
}

std::vector<NodeId> mixers_of(const Step& step, const Group& group) {
  const NodeSet between = recurrent_paths(step, group);
  std::vector<NodeId> mixers;
  for (NodeId id = 0; id < step.graph.size(); ++id) {
    if (between[id] && step.graph[id].op != Op::elementwise && step.graph[id].op != Op::carried)
      mixers.push_back(id);
  }
  return mixers;
}

bool is_recurrent_matrix(const Step& step, const Group& group, NodeId id) {
  const Node& node = step.graph[id];
  const std::int64_t neurons = step.states[group.states[0]].initial.size();
  return node.op == Op::product && weight_of(step.graph, id) >= 0 && node.inner == neurons &&
         node.width == neurons && step.graph[node.operands[0]].width == neurons;
}

std::optional<NodeId> sparse_recurrence(const Step& step, const Group& group) {
  const std::vector<NodeId> mixers = mixers_of(step, group);
  if (mixers.size() != 1 || !is_recurrent_matrix(step, group, mixers[0])) return std::nullopt;
  const Connection& connection = step.graph[mixers[0]].connection;
  return connection && connection.wiring->stored() > 0 ? std::optional(mixers[0]) : std::nullopt;
}

std::vector<NodeId> spikes_of(const Step& step, const Group& group) {
  NodeSet foreign(step.graph.size());
  for (const StepState& state : step.states) foreign[state.next] = state.trace;
  for (const NodeId id : group.update) foreign[id] = false;
  const EdgeFilter local = within_neurons(step.graph);
  const NodeSet reached = downstream(step.graph, group.update, [&](NodeId node, NodeId from) {
    return !foreign[from] && local(node, from);
  });
  std::vector<NodeId> spikes;
  for (NodeId id = 0; id < step.graph.size(); ++id) {
    if (reached[id] && step.graph[id].is(Opcode::spike)) spikes.push_back(id);
  }
  return spikes;
}

std::optional<double> readout_leak(const Step& step, const Group& group) {
  if (group.states.size() != 1 || !spikes_of(step, group).empty() ||
      !mixers_of(step, group).empty())
    return std::nullopt;
  const StepState& state = step.states[group.states[0]];
  Graph graph = step.graph;
  Derivatives one;
  one.add(state.previous, literal(graph, 1, state.initial.size()));
  const Expr leak = push_forward(graph, step.graph.size(), one, within_neurons(graph))[state.next];
  if (!leak) return 0;
  const Expr shared = leak->op == Op::expand ? leak.operand(0) : leak;
  return shared->op == Op::literal ? std::optional(shared->number) : std::nullopt;
}

}  // namespace spiketrace
