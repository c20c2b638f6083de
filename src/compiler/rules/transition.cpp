#include "compiler/rules/transition.h"

#include <algorithm>

#include "compiler/analysis/groups.h"
#include "compiler/analysis/recurrence.h"
#include "compiler/rules/many_tangents.h"
#include "events/visit.h"

namespace spiketrace {
namespace {

Expr diagonal_of(Expr matrix_product) {
  const Expr weights = matrix_product.operand(1);
  const std::int64_t size = matrix_product->width;
  const Connection connection = matrix_product->connection;
  if (!connection) return view(weights, {{size}, {size + 1}});
  std::vector<std::uint32_t> slots, neurons;
  for (std::uint32_t i = 0; i < size; ++i) {
    for_each_stored(connection.wiring->by_source(), i, [&](std::uint32_t j, std::uint32_t slot) {
      if (j != i) return;
      slots.push_back(connection.weighted ? slot : 0);
      neurons.push_back(i);
    });
  }
  return connection.base * route(weights, slots, neurons, size);
}

}  // namespace

Transition::Transition(Credit& credit, const Group& group, double leak)
    : credit_(credit), group_(group), previous_(previous_nodes(credit.step, group)) {
  if (credit.rule.recursion != RuleAxes::Recursion::jacobian) {
    const bool leaks = credit.rule.recursion == RuleAxes::Recursion::scalar_leak;
    for (const NodeId next : next_nodes(credit.step, group))
      slopes_.emplace_back().add(next, credit.node(next).like(leaks ? leak : 0));
  } else if (credit.rule.scope == RuleAxes::Scope::coupled && !group.mixers.empty()) {
    const bool is_simple = has_only_parallel_matrices();
    for (const NodeId old : previous_)
      slopes_.push_back(is_simple ? through_diagonals(old) : from_whole_jacobian(old));
  }
}

bool Transition::has_only_parallel_matrices() const {
  const Graph& graph = credit_.step.graph;
  const std::vector<NodeId>& mixers = group_.mixers;
  const NodeSet mixed = between(graph, mixers, mixers, within_samples(graph));
  return std::ranges::all_of(mixers, [&](NodeId id) {
    const Connection& connection = graph[id].connection;
    return is_recurrent_matrix(credit_.step, group_, id) && !mixed[graph[id].operands[0]] &&
           !(connection && connection.wiring->generator());
  });
}

Derivatives Transition::through_diagonals(NodeId previous) const {
  Derivatives one;
  one.add(previous, credit_.node(previous).like(1));
  return credit_.push_forward_across_neurons(
      group_, one, [](Expr node, std::size_t k, Expr tangent) {
        return node->op == Op::product ? tangent * diagonal_of(node)
                                       : forward_derivative(node, k, tangent);
      });
}

Derivatives Transition::from_whole_jacobian(NodeId previous) const {
  const std::int64_t size = credit_.node(previous)->width;
  const std::int64_t entries = checked_tangents(static_cast<double>(size) * size);
  const Strided diagonal{{size}, {size + 1}};
  Derivatives identity, slopes;
  identity.add(previous, fold(Opcode::add, credit_.node(previous).like(1), diagonal, entries));
  const Derivatives jacobian =
      credit_.push_forward_across_neurons(group_, identity, DenseTangents(size));
  for (const NodeId id : group_.update) {
    if (jacobian[id]) slopes.add(id, view(jacobian[id], diagonal));
  }
  return slopes;
}

std::vector<Expr> Transition::pull_back(const Derivatives& seeds, const Derivatives& local) const {
  std::vector<Expr> cotangents(previous_.size());
  for (std::size_t c = 0; c < previous_.size(); ++c) {
    cotangents[c] =
        slopes_.empty() ? local[previous_[c]] : contract(seeds, slopes_[c], group_.update);
  }
  return cotangents;
}

Derivatives Transition::push_forward(const std::vector<Expr>& old_states, Derivatives sites) const {
  for (std::size_t c = 0; slopes_.empty() && c < previous_.size(); ++c)
    sites.add(previous_[c], old_states[c]);
  Derivatives tangents = credit_.push_forward_locally(sites);
  for (std::size_t c = 0; c < slopes_.size(); ++c) {
    for (const NodeId id : group_.update) {
      if (slopes_[c][id]) tangents.add(id, slopes_[c][id] * old_states[c]);
    }
  }
  return tangents;
}

}  // namespace spiketrace
