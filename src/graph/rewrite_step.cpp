#include "graph/rewrite_step.h"

#include <utility>

namespace spiketrace {

Expr NodeToCopy::copy() const {
  if (node().op == Op::constant) return constant(to, from.constants()[node().index]);
  if (operands.empty()) return {&to, to.add(node())};
  return rebuild(node(), operands);
}

Step rewrite_step(Step step, const std::function<Expr(NodeToCopy)>& replace) {
  const Graph old = std::exchange(step.graph, {});
  std::vector<Expr> copies;
  for (NodeId id = 0; id < old.size(); ++id) {
    step.graph.set_location(old.location(id));
    std::vector<Expr> operands;
    for (const NodeId operand : old[id].operands) operands.push_back(copies[operand]);
    copies.push_back(replace({old, id, step.graph, std::move(operands)}));
  }

  // A result that has become a constant must still have a row for each step.
  const auto renumber = [&](NodeId& id) {
    if (id >= 0) id = expand(copies[id], old[id].rate).id;
  };
  for (StepParameter& parameter : step.parameters) renumber(parameter.node);
  for (StepState& state : step.states) {
    renumber(state.previous);
    renumber(state.next);
  }
  for (auto& [name, value] : step.recorded) renumber(value.node);
  for (NodeId* id : {&step.input.node, &step.output.node, &step.penalty}) renumber(*id);
  if (step.loss) {
    renumber(step.loss->value);
    renumber(step.loss->modulator.node);
  }
  return step;
}

}  // namespace spiketrace
