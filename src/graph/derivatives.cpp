#include "graph/derivatives.h"

#include <set>

#include "graph/operation.h"

namespace spiketrace {
namespace {

bool is_open(const Graph& graph, NodeId id, std::size_t k, const EdgeFilter& passes) {
  const NodeId operand = graph[id].operands[k];
  const Op source = graph[operand].op;
  return source != Op::literal && source != Op::constant && is_differentiable(graph, id, k) &&
         passes(id, operand);
}

bool has_finite_slope(Expr result, std::size_t k) {
  if (result->op == Op::product || result->is(Opcode::multiply))
    return is_surely_finite(result.operand(1 - k));
  if (result->op == Op::fold) return result->opcode == Opcode::add;
  return result->op != Op::elementwise || has_bounded_slope(result->opcode);
}

}  // namespace

Expr forward_derivative(Expr result, std::size_t k, Expr tangent) {
  return operation(result->op).push_forward(result, k, tangent);
}

Expr reverse_derivative(Expr result, std::size_t k, Expr cotangent) {
  return operation(result->op).pull_back(result, k, cotangent);
}

Expr reverse_derivative_keeping_zeros(Expr result, std::size_t k, Expr cotangent) {
  const Expr derivative = reverse_derivative(result, k, cotangent);
  if (has_finite_slope(result, k)) return derivative;
  const std::int64_t width = cotangent->width;
  const Expr is_used =
      result->op == Op::elementwise
          ? cotangent
          : fold(Opcode::add, elementwise(Opcode::abs, {cotangent}), {{width}, {0}}, 1);
  return select(is_used, derivative, derivative.like(0));
}

Derivatives push_forward(Graph& graph, NodeId end, Derivatives seeds, const EdgeFilter& passes,
                         const Propagation& through) {
  std::set<NodeId> pending;
  const auto wake_readers = [&](NodeId id) {
    graph.for_each_reader(id, [&](NodeId reader) {
      if (reader < end) pending.insert(reader);
    });
  };
  for (NodeId id = seeds.after(-1); id >= 0; id = seeds.after(id)) wake_readers(id);
  while (!pending.empty()) {
    const NodeId id = pending.extract(pending.begin()).value();
    for (std::size_t k = 0; k < graph[id].operands.size(); ++k) {
      const Expr tangent = seeds[graph[id].operands[k]];
      if (!tangent || !is_open(graph, id, k, passes)) continue;
      seeds.add(id, through({&graph, id}, k, tangent));
    }
    if (seeds[id]) wake_readers(id);
  }
  return seeds;
}

Derivatives pull_back(Graph& graph, NodeId end, Derivatives seeds, const EdgeFilter& passes,
                      const Propagation& through) {
  for (NodeId id = seeds.before(end); id >= 0; id = seeds.before(id)) {
    const Expr cotangent = seeds[id];
    for (std::size_t k = 0; k < graph[id].operands.size(); ++k) {
      if (!is_open(graph, id, k, passes)) continue;
      const Expr term = through({&graph, id}, k, cotangent);
      seeds.add(graph[id].operands[k], term);
    }
  }
  return seeds;
}

Expr gather_cotangent(Expr node, NodeId end, Expr seed,
                      const std::function<Expr(NodeId)>& cotangent_of, const EdgeFilter& passes,
                      const Propagation& through) {
  Graph& graph = *node.graph;
  Derivatives sum;
  sum.add(node.id, seed);
  graph.for_each_reader(node.id, [&](NodeId reader) {
    const Expr cotangent = reader < end ? cotangent_of(reader) : Expr{};
    for (std::size_t k = 0; cotangent && k < graph[reader].operands.size(); ++k) {
      if (graph[reader].operands[k] == node.id && is_open(graph, reader, k, passes))
        sum.add(node.id, through({&graph, reader}, k, cotangent));
    }
  });
  return sum[node.id];
}

}  // namespace spiketrace
