#pragma once

#include <string_view>

#include "graph/expr.h"

namespace spiketrace {

/// All that passes need to know about one kind of operation.
struct Operation {
  std::string_view name;
  /// Checks the operands, works out the result's width, rate and domain, and simplifies.
  Expr (*build)(const Node& attributes, const std::vector<Expr>& operands) = nullptr;
  /// The change in `result` for a change in its operand k.
  Expr (*push_forward)(Expr result, std::size_t k, Expr tangent) = nullptr;
  /// The cotangent of operand k for a cotangent of `result`.
  Expr (*pull_back)(Expr result, std::size_t k, Expr cotangent) = nullptr;
  /// Whether position j of the result reads position j alone. Such operations fuse into one kernel
  /// and keep neurons apart; all others mix them.
  bool is_local = false;
};

const Operation& operation(Op op);

/// Whether a derivative passes from operand k of a node to its result.
bool is_differentiable(const Graph& graph, NodeId id, std::size_t k);
/// The same for an operand that is given as a node, in whichever places it has.
bool passes_derivative(const Graph& graph, NodeId id, NodeId operand);

extern const Operation kElementwise, kExpand, kTotal, kView, kFold, kProduct, kPlastic, kNoise,
    kDelay;

}  // namespace spiketrace
