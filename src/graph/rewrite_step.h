#pragma once

#include <functional>
#include <vector>

#include "graph/expr.h"
#include "graph/step.h"

namespace spiketrace {

/// One node of a step that is being rewritten.
struct NodeToCopy {
  const Node& node() const { return from[id]; }
  /// The same operation in the new graph, on `operands`.
  Expr copy() const;

  const Graph& from;
  NodeId id;
  Graph& to;
  /// What the node's own operands have become.
  std::vector<Expr> operands;
};

/// The step with a new graph, in which each node in turn is what `replace` makes of it.
Step rewrite_step(Step step, const std::function<Expr(NodeToCopy)>& replace);

}  // namespace spiketrace
