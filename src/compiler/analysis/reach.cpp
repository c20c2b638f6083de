#include "compiler/analysis/reach.h"

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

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
  // The nodes whose hull has grown since their operands were last told.
  std::set<NodeId, std::greater<>> grown;
  const auto cover = [&](NodeId id, const Hull& hull) {
    if (hulls[id].cover(hull)) grown.insert(id);
  };
  for (const NodeId id : step.scored()) cover(id, {0, graph[id].width});
  // Each round goes back through one step.
  for (; !grown.empty(); --steps) {
    std::vector<std::pair<NodeId, Hull>> in_step_before;
    while (!grown.empty()) {
      const NodeId id = grown.extract(grown.begin()).value();
      const Node& node = graph[id];
      if (node.op == Op::carried && steps > 0)
        in_step_before.emplace_back(step.states[node.index].next, hulls[id]);
      for (std::size_t k = 0; k < node.operands.size(); ++k) {
        const NodeId operand = node.operands[k];
        if (graph[operand].rate == Rate::step && is_differentiable(graph, id, k))
          cover(operand, in_operand(node, hulls[id], graph[operand].width));
      }
    }
    for (const auto& [next, hull] : in_step_before) cover(next, hull);
  }
  NodeSet reached(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!hulls[id].empty()) reached.insert(id);
  }
  return reached;
}

}  // namespace spiketrace
