#include "compiler/rules/credit.h"

#include <algorithm>

#include "base/fail.h"
#include "compiler/analysis/groups.h"
#include "compiler/analysis/recurrence.h"
#include "compiler/rules/feedback.h"
#include "graph/broadcast.h"

namespace spiketrace {

Credit::Credit(BlockGraph& block_graph, const TraceGraph& analysed, const Step& model,
               const BlockTask& asked, const Derivatives& seeds)
    : block(block_graph), traced(analysed), step(model), rule(analysed.axes), task(asked) {
  if (rule.signal != RuleAxes::Signal::modulatory) seeds_ = seeds;
  if (rule.signal == RuleAxes::Signal::random_feedback) {
    for (const auto& [id, matrix] : random_feedback(step, rule.feedback_seed))
      feedback_[id] = constant(block.graph, matrix);
  }
  exact_ = backpropagate(seeds_);
  drives = exact_.up_to(step.graph.size());
}

Derivatives Credit::pull_back_signal(const Derivatives& seeds, const EdgeFilter& passes) const {
  return pull_back(block.graph, step.graph.size(), seeds, passes,
                   [&](Expr result, std::size_t k, Expr cotangent) {
                     if (feedback_.contains(result.id))
                       result = rebuild(step.graph[result.id],
                                        {result.operand(0), feedback_.at(result.id)});
                     return reverse_derivative(result, k, cotangent);
                   });
}

Derivatives Credit::backpropagate(Derivatives seeds) {
  const bool crosses_steps = rule.is_bptt || rule.window.value_or(1) > 1;
  std::vector<std::pair<Expr, NodeId>> adjoints;
  for (const StepState& state : step.states) {
    if (!crosses_steps || (state.domain != Domain::real && !state.packed)) continue;
    const Expr later = block.open(Direction::backward, node(state.previous).like(0));
    seeds.add(state.next, later);
    adjoints.emplace_back(later, state.previous);
  }
  Derivatives cotangents = pull_back_signal(seeds, within_samples(block.graph));
  for (const auto& [later, previous] : adjoints) {
    const Expr earlier = cotangents[previous];
    block.close(later, rule.is_bptt || !earlier
                           ? earlier
                           : select(port(block.graph, ports::kWindowStart, Rate::step, 1),
                                    earlier.like(0), earlier));
  }
  return cotangents;
}

Expr Credit::at_window_start(Expr x) const {
  if (!x || rule.window == 1) return x;
  return select(port(block.graph, ports::kWindowStart, Rate::step, 1), x, x.like(0));
}

Derivatives Credit::cotangents_around(const Group& group) const {
  const EdgeFilter has_rows = within_samples(block.graph);
  return pull_back_signal(seeds_, [&](NodeId id, NodeId operand) {
    return !std::ranges::binary_search(group.update, id) && has_rows(id, operand);
  });
}

Expr Credit::modulator_for(const Group& group) const {
  if (task.goal < BlockTask::Goal::loss_gradient) return {};
  if (task.goal != BlockTask::Goal::loss_gradient || step.loss->modulator.node < 0) {
    fail("this rule learns from a modulator, and not from a loss or its gradient; give it one");
  }
  const ShapedNode& modulator = step.loss->modulator;
  const StepState& state = step.states[group.states[0]];
  const std::optional<Strided> layout = broadcast_layout(modulator.dims, state.initial.dims());
  if (!layout) {
    fail(
        "the modulator has shape {} for each sample, which does not broadcast to the state '{}' of "
        "shape {}; give one number for each sample",
        to_string(modulator.dims), state.path, to_string(state.initial.dims()));
  }
  const Expr weight = port(block.graph, ports::kWeight, Rate::step, 1),
             value = node(modulator.node);
  return view(select(weight, weight * value, value.like(0)), *layout);
}

Derivatives Credit::learning_signal(const Group& group) const {
  Derivatives signal;
  if (rule.signal == RuleAxes::Signal::modulatory) {
    for (const NodeId next : next_nodes(step, group)) signal.add(next, modulator_for(group));
    return signal;
  }
  const Derivatives reached = cotangents_around(group);
  for (const NodeId id : group.update) signal.add(id, reached[id]);
  return signal;
}

Derivatives Credit::signal(const Group& group) const {
  if (!windowed()) return learning_signal(group);
  Derivatives at_start;
  for (const NodeId previous : previous_nodes(step, group))
    at_start.add(previous, window_signal(previous));
  return at_start;
}

void Credit::modulate(const Group& group) {
  if (group.sites.empty()) return;
  const Derivatives now = pull_back_locally(learning_signal(group));
  for (const NodeId site : group.sites) accumulate(drives[site], now[site]);
}

Derivatives Credit::pull_back_locally(const Derivatives& seeds) const {
  return pull_back(block.graph, step.graph.size(), seeds, within_neurons(block.graph));
}

Derivatives Credit::push_forward_locally(const Derivatives& seeds) const {
  return push_forward(block.graph, step.graph.size(), seeds, within_neurons(block.graph));
}

Derivatives Credit::push_forward_uncut(const Group& group, const Derivatives& seeds,
                                       const Propagation& through) const {
  const NodeSet between = recurrent_paths(step, group);
  return push_forward(
      block.graph, step.graph.size(), seeds, [&](NodeId id, NodeId) { return between[id]; },
      through);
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

Expr Credit::open_trace(const std::string& name, std::int64_t width) {
  const Expr trace = block.open(Direction::forward, entry_trace(name, width));
  keep_trace(name, block.last(trace));
  return trace;
}

Derivatives Credit::to_parameters(const std::vector<Expr>& site_cotangents,
                                  Derivatives shared) const {
  for (NodeId id = 0; id < step.graph.size(); ++id) {
    const NodeId weight = weight_of(step.graph, id);
    if (weight < 0 || !site_cotangents[id] || step.graph[weight].op == Op::literal) continue;
    shared.add(weight, reverse_derivative(node(id), step.graph[id].operands.size() - 1,
                                          expand(site_cotangents[id], Rate::step)));
  }
  return pull_back(block.graph, step.graph.size(), shared, within_shared(block.graph));
}

void Credit::add_gradient(const StepParameter& parameter, Expr gradient) {
  if (gradient)
    block.outputs.push_back({ports::kGradientPrefix + parameter.path, gradient.id, true});
}

void Credit::finish() {
  const Derivatives gradients = to_parameters(drives, weights);
  for (const StepParameter& parameter : step.parameters)
    add_gradient(parameter, gradients[parameter.node]);
}

Expr contract(const Derivatives& a, const Derivatives& b, const std::vector<NodeId>& nodes) {
  Expr sum;
  for (const NodeId id : nodes) {
    if (a[id] && b[id]) accumulate(sum, a[id] * b[id]);
  }
  return sum;
}

}  // namespace spiketrace
