#include "exchange/nir/polynomial.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "exchange/frozen.h"

namespace spiketrace::exchange::nir {
namespace {

Polynomial plus(Polynomial sum, const Polynomial& other, double factor = 1) {
  for (const auto& [monomial, coefficients] : other) {
    std::vector<double>& own = sum.try_emplace(monomial, coefficients.size()).first->second;
    for (std::size_t i = 0; i < own.size(); ++i) own[i] += factor * coefficients[i];
    if (std::ranges::count(own, 0) == std::ssize(own)) sum.erase(monomial);
  }
  return sum;
}

/// The nearest one that the node reads position by position. Null if there is none.
const StepState* state_read_by(const Step& step, NodeId id) {
  std::vector<NodeId> reached = step.graph[id].operands;
  std::set<NodeId> seen;
  for (std::size_t k = 0; k < reached.size(); ++k) {
    const NodeId read = reached[k];
    for (const StepState& state : step.states) {
      if (read == state.previous || read == state.next) return &state;
    }
    const spiketrace::Node& node = step.graph[read];
    if (node.op == Op::elementwise && seen.insert(read).second)
      reached.insert(reached.end(), node.operands.begin(), node.operands.end());
  }
  return nullptr;
}

}  // namespace

void refuse_node(const Step& step, NodeId id, std::string_view why) {
  const StepState* state = state_read_by(step, id);
  fail("NIR cannot hold {}{}{}; export to C or ONNX, which can", describe_node(step.graph, id), why,
       state == nullptr ? "" : fmt::format(", on the state '{}'", state->path));
}

Expander::Expander(const Step& step) : step_(step) {
  for (const StepState& state : step.states) new_states_.insert(state.next);
}

Polynomial Expander::operator()(NodeId id) const {
  if (new_states_.contains(id)) return {{{id}, std::vector(step_.graph[id].width, 1.0)}};
  if (!known_.contains(id)) known_[id] = opened(id);
  return known_[id];
}

Polynomial Expander::multiply(const Polynomial& a, const Polynomial& b, NodeId id) const {
  Polynomial product;
  for (const auto& [left, left_factors] : a) {
    for (auto [monomial, factors] : b) {
      Monomial both = monomial;
      for (const NodeId atom : left) {
        if (step_.graph[atom].domain != Domain::binary || std::ranges::count(both, atom) == 0)
          both.push_back(atom);
      }
      if (both.size() > 2) refuse_node(step_, id, " of several changing values");
      std::ranges::sort(both);
      std::ranges::transform(factors, left_factors, factors.begin(), std::multiplies());
      product = plus(std::move(product), {{both, factors}});
    }
  }
  return product;
}

Polynomial Expander::opened(NodeId id) const {
  const spiketrace::Node& node = step_.graph[id];
  if (const auto values = values_of(step_.graph, id)) return plus({}, {{{}, *values}});
  if (node.op != Op::elementwise || node.is(Opcode::spike))
    return {{{id}, std::vector(node.width, 1.0)}};
  const auto x = [&](std::size_t k) { return (*this)(node.operands[k]); };
  switch (node.opcode) {
    case Opcode::copy:
    case Opcode::detach: return x(0);
    case Opcode::negate: return plus({}, x(0), -1);
    case Opcode::add: return plus(x(0), x(1));
    case Opcode::subtract: return plus(x(0), x(1), -1);
    case Opcode::multiply: return multiply(x(0), x(1), id);
    case Opcode::multiply_add: return plus(x(2), multiply(x(0), x(1), id));
    case Opcode::subtract_product: return plus(x(2), multiply(x(0), x(1), id), -1);
    case Opcode::select:
      if (step_.graph[node.operands[0]].domain != Domain::binary) break;
      return plus(x(2), multiply(x(0), plus(x(1), x(2), -1), id));
    case Opcode::divide:
      if (auto divisors = values_of(step_.graph, node.operands[1])) {
        for (double& divisor : *divisors) divisor = 1 / divisor;
        return multiply(x(0), {{{}, *divisors}}, id);
      }
      break;
    default: break;
  }
  refuse_node(step_, id);
}

}  // namespace spiketrace::exchange::nir
