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

 private:
  std::map<NodeId, Expr> known_;
};

/// Says whether a derivative may pass between a node and one of its operands.
using EdgeFilter = std::function<bool(NodeId node, NodeId operand)>;

/// Forward mode over the nodes below `end`: each one's tangent, given those of the seeds.
Derivatives push_forward(Graph& graph, NodeId end, Derivatives seeds, const EdgeFilter& passes);

/// Reverse mode over the nodes below `end`: each one's cotangent, given those of the seeds.
Derivatives pull_back(Graph& graph, NodeId end, Derivatives seeds, const EdgeFilter& passes);

}  // namespace spiketrace
