#include "compiler/block_graph.h"

namespace spiketrace {

Expr BlockGraph::open(Direction direction, Expr initial) {
  recurrences.push_back({direction, initial.id});
  return carried(graph, std::ssize(recurrences) - 1, initial->width);
}

void BlockGraph::close(Expr carried_in, Expr next) {
  recurrences[carried_in->index].next = (next ? next : carried_in.like(0)).id;
}

Expr BlockGraph::last(Expr carried_in) {
  return {&graph,
          graph.add({.op = Op::last,
                     .rate = Rate::sample,
                     .width = carried_in->width,
                     .index = carried_in->index,
                     .inner = recurrences[carried_in->index].packed ? carried_in->width : 0})};
}

Expr BlockGraph::sum_over_steps(Expr x) {
  // Backward, because what is summed is a derivative, made by a backward sweep.
  const Expr sum = open(Direction::backward, x.like(0));
  close(sum, sum + x);
  return last(sum);
}

std::vector<bool> BlockGraph::live() const {
  std::vector<bool> marked(graph.size());
  std::vector<NodeId> open = effects;
  for (const Output& output : outputs) open.push_back(output.node);
  while (!open.empty()) {
    const NodeId id = open.back();
    open.pop_back();
    if (marked[id]) continue;
    marked[id] = true;
    const Node& node = graph[id];
    open.insert(open.end(), node.operands.begin(), node.operands.end());
    if (node.op == Op::carried || node.op == Op::last) {
      open.push_back(recurrences[node.index].initial);
      open.push_back(recurrences[node.index].next);
    }
  }
  return marked;
}

}  // namespace spiketrace
