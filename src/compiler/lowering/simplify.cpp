#include "compiler/lowering/simplify.h"

#include <algorithm>

#include "compiler/lowering/linear_forms.h"

namespace spiketrace {
namespace {

/// One may be found only once another has gone.
void fold_constant_recurrences(BlockGraph& block) {
  for (bool found = true; found;) {
    found = false;
    block.rewrite([&](Expr node, const std::vector<Expr>&) -> Expr {
      if (node->op != Op::carried && node->op != Op::last) return {};
      const Recurrence& recurrence = block.recurrences[node->index];
      const Node& initial = block.graph[recurrence.initial];
      if (initial.op != Op::literal) return {};
      const double number = initial.number;
      const Node& next = block.graph[recurrence.next];
      const bool is_unchanged = next.op == Op::carried && next.index == node->index;
      if (!is_unchanged && !next.is_literal(number)) return {};
      found = true;
      return node.like(number);
    });
  }
}

void sum_steps_by_recurrence(BlockGraph& block) {
  block.rewrite([&](Expr node, const std::vector<Expr>& now) -> Expr {
    if (node->op != Op::total || node.operand(0)->rate != Rate::step) return {};
    return total(block.sum_over_steps(expand(now[node->operands[0]], Rate::step)));
  });
}

/// Those of one step, over all of a row. A product that only a sum reads is fused with it.
double count_operations(const BlockGraph& block) {
  const std::vector<bool> live = block.live();
  std::vector<int> uses(live.size());
  for (NodeId id = 0; id < std::ssize(live); ++id) {
    for (const NodeId operand : block.graph[id].operands) uses[operand] += live[id] ? 1 : 0;
  }
  for (const Recurrence& recurrence : block.recurrences) ++uses[recurrence.next];
  const auto can_fuse = [&](NodeId id) {
    return block.graph[id].is(Opcode::multiply) && uses[id] == 1;
  };
  double count = 0;
  for (NodeId id = 0; id < std::ssize(live); ++id) {
    const Node& node = block.graph[id];
    if (!live[id] || node.op != Op::elementwise || node.rate != Rate::step) continue;
    const bool fuses = (node.is(Opcode::add) && std::ranges::any_of(node.operands, can_fuse)) ||
                       (node.is(Opcode::subtract) && can_fuse(node.operands[1]));
    if (!fuses) count += static_cast<double>(node.width);
  }
  return count;
}

/// A new coefficient costs an operation, but the sweeps of a neuron's several traces share it. How
/// many do is known only afterwards, so a few prices are tried.
void collect_coefficients(BlockGraph& block) {
  const BlockGraph original = block;
  double fewest = count_operations(block);
  for (const double price : {0.99, 0.45, 0.2}) {
    BlockGraph tried = original;
    if (!shorten_linear_forms(tried, price)) return;
    const double count = count_operations(tried);
    if (count >= fewest) continue;
    fewest = count;
    block = std::move(tried);
  }
}

}  // namespace

void simplify_block(BlockGraph& block) {
  fold_constant_recurrences(block);
  sum_steps_by_recurrence(block);
  // Rewriting adds nodes, and must not be what takes a huge step past the limit.
  if (block.graph.size() < Graph::kMaxNodes / 16) collect_coefficients(block);
}

}  // namespace spiketrace
