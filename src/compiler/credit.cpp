#include "compiler/credit.h"

#include <algorithm>

#include "compiler/flow.h"
#include "graph/operation.h"

namespace spiketrace {

Credit::Credit(BlockGraph& block_graph, const Step& model, const Rule& chosen,
               const BlockTask& asked, const Derivatives& seeds)
    : block(block_graph), step(model), rule(chosen), task(asked), seeds_(seeds) {
  const bool whole_block = rule.name == "bptt";
  const bool crosses_steps = whole_block || rule.window.value_or(1) > 1;
  Derivatives with_later_steps = seeds;
  std::vector<std::pair<Expr, NodeId>> adjoints;
  for (const StepState& state : step.states) {
    if (!crosses_steps || (state.domain != Domain::real && !state.packed)) continue;
    const Expr later = block.open(Direction::backward, node(state.previous).like(0));
    with_later_steps.add(state.next, later);
    adjoints.emplace_back(later, state.previous);
  }
  exact_ = pull_back(block.graph, step.graph.size(), with_later_steps, within_samples(block.graph));
  for (const auto& [later, previous] : adjoints) {
    const Expr earlier = exact_[previous];
    block.close(later,
                whole_block || !earlier ? earlier : at_window_start(earlier.like(0), earlier));
  }
  for (NodeId id = 0; id < step.graph.size(); ++id) drives.push_back(exact_[id]);
}

Expr Credit::at_window_start(Expr first, Expr otherwise) const {
  if (rule.window == 1) return first;
  return select(port(block.graph, ports::kWindowStart, Rate::step, 1), first, otherwise);
}

Derivatives Credit::learning_signal(const Group& group) const {
  const EdgeFilter has_rows = within_samples(block.graph);
  const Derivatives reached =
      pull_back(block.graph, step.graph.size(), seeds_, [&](NodeId id, NodeId operand) {
        return !std::ranges::binary_search(group.update, id) && has_rows(id, operand);
      });
  Derivatives signal;
  for (const NodeId id : group.update) signal.add(id, reached[id]);
  return signal;
}

Expr Credit::window_signal(NodeId previous) const {
  const Expr signal = exact_[previous];
  return signal ? at_window_start(signal, signal.like(0)) : signal;
}

Derivatives Credit::pull_back_locally(const Derivatives& seeds) const {
  return pull_back(block.graph, step.graph.size(), seeds, within_neurons(block.graph));
}

Derivatives Credit::push_forward_locally(const Derivatives& seeds) const {
  return push_forward(block.graph, step.graph.size(), seeds, within_neurons(block.graph));
}

Expr Credit::entry_trace(const std::string& name, std::int64_t width) const {
  if (!task.reads_traces) return literal(block.graph, 0, width);
  return port(block.graph, ports::kTracePrefix + name, Rate::sample, width);
}

void Credit::keep_trace(const std::string& name, Expr value) {
  if (!task.writes_traces) return;
  block.outputs.push_back(
      {ports::kNextPrefix + ports::kTracePrefix + name, expand(value, Rate::sample).id});
}

void Credit::finish() {
  for (NodeId id = 0; id < step.graph.size(); ++id) {
    const NodeId weight = weight_of(step.graph, id);
    if (weight < 0 || !drives[id] || step.graph[weight].op == Op::literal) continue;
    const Node& site = step.graph[id];
    const Expr drive = expand(drives[id], Rate::step);
    weights.add(weight, operation(site.op).pull_back(node(id), site.operands.size() - 1, drive));
  }
  const Derivatives gradients =
      pull_back(block.graph, step.graph.size(), weights, within_shared(block.graph));
  for (const StepParameter& parameter : step.parameters) {
    const Expr gradient = gradients[parameter.node];
    if (gradient)
      block.outputs.push_back({ports::kGradientPrefix + parameter.path, gradient.id, true});
  }
}

}  // namespace spiketrace
