#include "graph/derivatives.h"

#include "graph/operation.h"

namespace spiketrace {
namespace {

bool is_open(const Graph& graph, NodeId id, std::size_t k, const EdgeFilter& passes) {
  const NodeId operand = graph[id].operands[k];
  const Op source = graph[operand].op;
  return source != Op::literal && source != Op::constant && is_differentiable(graph, id, k) &&
         passes(id, operand);
}

}  // namespace

Expr forward_derivative(Expr result, std::size_t k, Expr tangent) {
  return operation(result->op).push_forward(result, k, tangent);
}

Expr reverse_derivative(Expr result, std::size_t k, Expr cotangent) {
  return operation(result->op).pull_back(result, k, cotangent);
}

Derivatives push_forward(Graph& graph, NodeId end, Derivatives seeds, const EdgeFilter& passes,
                         const Propagation& through) {
  for (NodeId id = 0; id < end; ++id) {
    for (std::size_t k = 0; k < graph[id].operands.size(); ++k) {
      const Expr tangent = seeds[graph[id].operands[k]];
      if (!tangent || !is_open(graph, id, k, passes)) continue;
      seeds.add(id, through({&graph, id}, k, tangent));
    }
  }
  return seeds;
}

Derivatives pull_back(Graph& graph, NodeId end, Derivatives seeds, const EdgeFilter& passes,
                      const Propagation& through) {
  for (NodeId id = end - 1; id >= 0; --id) {
    const Expr cotangent = seeds[id];
    for (std::size_t k = 0; cotangent && k < graph[id].operands.size(); ++k) {
      if (!is_open(graph, id, k, passes)) continue;
      const Expr term = through({&graph, id}, k, cotangent);
      seeds.add(graph[id].operands[k], term);
    }
  }
  return seeds;
}

}  // namespace spiketrace
