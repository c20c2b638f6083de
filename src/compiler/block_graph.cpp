#include "compiler/block_graph.h"

#include <algorithm>

namespace spiketrace {
namespace {

Expr on_new_operands(Expr x, const std::vector<Expr>& now) {
  if (std::ranges::all_of(x->operands, [&](NodeId id) { return now[id].id == id; })) return x;
  Node node = (*x.graph)[x.id];
  std::vector<Expr> operands;
  for (NodeId& operand : node.operands) {
    // A simpler value may be the same in every row.
    operands.push_back(expand(now[operand], (*x.graph)[operand].rate));
    operand = operands.back().id;
  }
  const bool has_builder = !node.sums_over_rows() && node.op != Op::delay_back;
  return has_builder ? rebuild(node, operands) : Expr{x.graph, x.graph->add(node)};
}

}  // namespace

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

void BlockGraph::rewrite(const Rewrite& replacement) {
  const std::vector<bool> is_live = live();
  const std::size_t old_recurrences = recurrences.size();
  std::vector<Expr> now(is_live.size());
  for (NodeId id = 0; id < std::ssize(is_live); ++id) {
    now[id] = {&graph, id};
    if (!is_live[id]) continue;
    const Expr replaced = replacement(now[id], now);
    now[id] = replaced ? replaced : on_new_operands(now[id], now);
  }
  for (std::size_t i = 0; i < old_recurrences; ++i)
    recurrences[i].next = now[recurrences[i].next].id;
  for (Output& output : outputs) output.node = expand(now[output.node], graph[output.node].rate).id;
  for (NodeId& effect : effects) effect = now[effect].id;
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
