#include "graph/int8_weights.h"

#include <utility>

#include "graph/rewrite_step.h"

namespace spiketrace {
namespace {

/// Each of so many columns has its own quantum.
Expr rounded_to_int8(Expr matrix, std::int64_t columns) {
  constexpr double kLeastQuantum = 1e-30;  // For a column of zeros.
  const Strided by_column{{matrix->width / columns, columns}, {0, 1}};
  const Expr fixed = elementwise(Opcode::detach, {matrix});
  const Expr largest = fold(Opcode::maximum, elementwise(Opcode::abs, {fixed}), by_column, columns);
  const Expr quanta = elementwise(
      Opcode::maximum, {largest / largest.like(kLargestInt8), largest.like(kLeastQuantum)});
  const Expr quantum = view(quanta, by_column);
  const Expr rounded = elementwise(Opcode::floor, {0.5 + fixed / quantum}) * quantum;
  return rounded + (matrix - fixed);  // The second term is 0, and has the slope 1.
}

/// A product of two shared values only makes another matrix, which an export computes in advance.
bool has_weights_to_round(const Graph& graph, const Node& node) {
  if (!node.applies_matrix() || node.rate == Rate::shared) return false;
  const Node& matrix = graph[node.operands.back()];
  return matrix.rate == Rate::shared && matrix.op != Op::literal;
}

/// Marks what the output and the states are computed from, which leaves the loss out.
std::vector<bool> nodes_of_model(const Step& step) {
  std::vector<NodeId> results{step.output.node};
  for (const StepState& state : step.states) results.push_back(state.next);
  return step.graph.needed_by(results);
}

}  // namespace

Step with_int8_weights(Step step) {
  const std::vector<bool> is_of_model = nodes_of_model(step);
  return rewrite_step(std::move(step), [&](NodeToCopy old) {
    const Node& node = old.node();
    if (is_of_model[old.id] && has_weights_to_round(old.from, node)) {
      Expr& matrix = old.operands.back();
      const bool is_dense = node.op == Op::product && !node.connection;
      matrix = rounded_to_int8(matrix, is_dense ? matrix->width / node.inner : 1);
    }
    return old.copy();
  });
}

}  // namespace spiketrace
