#pragma once

#include <functional>
#include <map>

#include "graph/expr.h"

namespace spiketrace {

/// A tangent or cotangent for some nodes. It is zero by structure for the others.
class Derivatives {
 public:
  Expr operator[](NodeId id) const {
    const auto found = known_.find(id);
    return found == known_.end() ? Expr{} : found->second;
  }
  void add(NodeId id, Expr term) {
    if (term && !term->is_literal(0)) accumulate(known_[id], term);
  }
  void add(const Derivatives& others) {
    for (const auto& [id, term] : others.known_) add(id, term);
  }
  /// The nearest node below or above `id` that has one, or -1.
  NodeId before(NodeId id) const {
    const auto found = known_.lower_bound(id);
    return found == known_.begin() ? -1 : std::prev(found)->first;
  }
  NodeId after(NodeId id) const {
    const auto found = known_.upper_bound(id);
    return found == known_.end() ? -1 : found->first;
  }
  /// By node.
  std::vector<Expr> up_to(NodeId end) const {
    std::vector<Expr> all(end);
    for (NodeId id = 0; id < end; ++id) all[id] = (*this)[id];
    return all;
  }

 private:
  std::map<NodeId, Expr> known_;
};

/// Says whether a derivative may pass between a node and one of its operands.
using EdgeFilter = std::function<bool(NodeId node, NodeId operand)>;

/// Carries a derivative across the edge between `result` and its operand k.
using Propagation = std::function<Expr(Expr result, std::size_t k, Expr derivative)>;
Expr forward_derivative(Expr result, std::size_t k, Expr tangent);
Expr reverse_derivative(Expr result, std::size_t k, Expr cotangent);
/// reverse_derivative for shared values, where a cotangent of zero gives zero even if the slope is
/// not finite. So a weight's NaN in a branch that no sample took stays out of the gradient.
Expr reverse_derivative_keeping_zeros(Expr result, std::size_t k, Expr cotangent);

/// Forward mode over the nodes below `end`: each one's tangent, given those of the seeds.
Derivatives push_forward(Graph& graph, NodeId end, Derivatives seeds, const EdgeFilter& passes,
                         const Propagation& through = forward_derivative);

/// Reverse mode over the nodes below `end`: each one's cotangent, given those of the seeds.
Derivatives pull_back(Graph& graph, NodeId end, Derivatives seeds, const EdgeFilter& passes,
                      const Propagation& through = reverse_derivative);

/// Reverse mode for one node: `seed`, and what comes back from its readers below `end`.
Expr gather_cotangent(Expr node, NodeId end, Expr seed,
                      const std::function<Expr(NodeId)>& cotangent_of, const EdgeFilter& passes,
                      const Propagation& through);

}  // namespace spiketrace
