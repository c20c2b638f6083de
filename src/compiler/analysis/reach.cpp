#include "compiler/analysis/reach.h"

#include <algorithm>

#include "graph/operation.h"

namespace spiketrace {
namespace {

/// Holds every position of a row that is reached.
struct Hull {
  bool empty() const { return first >= end; }
  /// Returns whether it grew.
  bool cover(const Hull& other) {
    if (other.empty() || (!empty() && first <= other.first && other.end <= end)) return false;
    *this = empty() ? other : Hull{std::min(first, other.first), std::max(end, other.end)};
    return true;
  }

  std::int64_t first = 0, end = 0;
};

Hull in_operand(const Node& node, const Hull& reached, std::int64_t width) {
  if (node.op == Op::elementwise) return reached;
  const bool is_shift =
      (node.op == Op::view || node.op == Op::fold) && node.layout.strides == Dims{1};
  if (!is_shift) return {0, width};
  const std::int64_t shift = node.op == Op::view ? node.layout.offset : -node.layout.offset;
  return {std::max<std::int64_t>(reached.first + shift, 0), std::min(reached.end + shift, width)};
}

}  // namespace

NodeSet reaching_output(const Step& step, std::int64_t steps) {
  const Graph& graph = step.graph;
  std::vector<Hull> hulls(graph.size());
  for (const NodeId id : step.scored()) hulls[id] = {0, graph[id].width};
  for (bool grew = true; grew; --steps) {
    for (NodeId id = graph.size() - 1; id >= 0; --id) {
      for (std::size_t k = 0; !hulls[id].empty() && k < graph[id].operands.size(); ++k) {
        const NodeId operand = graph[id].operands[k];
        if (graph[operand].rate == Rate::step && is_differentiable(graph, id, k))
          hulls[operand].cover(in_operand(graph[id], hulls[id], graph[operand].width));
      }
    }
    const std::vector<Hull> now = hulls;
    grew = false;
    for (const StepState& state : step.states)
      grew = (steps > 0 && hulls[state.next].cover(now[state.previous])) || grew;
  }
  NodeSet reached(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!hulls[id].empty()) reached.insert(id);
  }
  return reached;
}

}  // namespace spiketrace
