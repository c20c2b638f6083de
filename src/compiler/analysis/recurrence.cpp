#include "compiler/analysis/recurrence.h"

#include "compiler/analysis/groups.h"

namespace spiketrace {

NodeSet recurrent_paths(const Step& step, const Group& group) {
  return between(step.graph, previous_nodes(step, group), next_nodes(step, group),
                 within_samples(step.graph));
}

bool feeds_its_own_input(const Step& step, NodeId id) {
  // Each round goes one step further on.
  for (std::vector<NodeId> sources{id};;) {
    const NodeSet reached = downstream(step.graph, sources, everywhere());
    if (reached[step.graph[id].operands[0]]) return true;
    const std::size_t known = sources.size();
    for (const StepState& state : step.states) {
      if (reached[state.next] && !reached[state.previous]) sources.push_back(state.previous);
    }
    if (sources.size() == known) return false;
  }
}

bool is_recurrent_matrix(const Step& step, const Group& group, NodeId id) {
  const Node& node = step.graph[id];
  const std::int64_t neurons = step.states[group.states[0]].initial.size();
  return node.op == Op::product && weight_of(step.graph, id) >= 0 && node.inner == neurons &&
         node.width == neurons && step.graph[node.operands[0]].width == neurons;
}

std::optional<NodeId> sparse_recurrence(const Step& step, const Group& group) {
  const std::vector<NodeId>& mixers = group.mixers;
  if (mixers.size() != 1 || !is_recurrent_matrix(step, group, mixers[0])) return std::nullopt;
  const Connection& connection = step.graph[mixers[0]].connection;
  return connection && connection.wiring->stored() > 0 ? std::optional(mixers[0]) : std::nullopt;
}

}  // namespace spiketrace
