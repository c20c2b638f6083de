// What all the rules share. A weight w enters a neuron at a site, such as x_t @ w, and its gradient
// has two parts:
//
//   dL/dw = sum over t of x_t g_t     the steps of this block
//         + m e_0                     the steps before it
//
// g_t is the site's cotangent: the derivative of the loss by the site's value at step t. e_0 is the
// eligibility trace on entry, the derivative of the neuron's state by w, and m is the derivative of
// this block's losses by that state.
//
// The constructor fills g_t by ordinary backpropagation, which stops at the start of the step or of
// its window, and under bptt not at all. A kind of trace then adds what the later steps of the
// block give to g_t, and the term m e_0. To do so it needs a learning signal L_t, the loss's
// derivative by the state at t, and two derivatives within one neuron:
//
//   D_t   of its new state by its old state
//   F_t   of its new state by the site
//
// Last, finish() forms the sums, and carries them by the chain rule through whatever w was computed
// from, such as a mask, to the parameters.

#include "compiler/rules/credit.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "compiler/analysis/groups.h"
#include "compiler/analysis/recurrence.h"
#include "compiler/rules/feedback.h"
#include "graph/broadcast.h"
#include "graph/delays.h"

namespace spiketrace {

Credit::Credit(BlockGraph& block_graph, const RuleAxes& axes, const Analysis& analysed,
               const Step& model, const BlockTask& asked, const Derivatives& seeds)
    : block(block_graph), rule(axes), analysis(analysed), step(model), task(asked) {
  // A modulator is not differentiated. It reaches the sites through modulate().
  if (rule.signal != RuleAxes::Signal::modulatory) seeds_ = seeds;
  if (rule.signal == RuleAxes::Signal::random_feedback) {
    for (const auto& [id, matrix] : random_feedback(step, rule.feedback_seed))
      feedback_[id] = constant(block.graph, matrix);
  }
  backpropagated_ = backpropagate(seeds_);
  site_cotangents = backpropagated_.up_to(step.graph.size());
}

/// Reverse mode, but through a product's random stand-in where it has one.
Expr Credit::send_signal_back(Expr result, std::size_t k, Expr cotangent) const {
  const auto stand_in = feedback_.find(result.id);
  const NodeId own = result.id;
  if (stand_in != feedback_.end()) {
    std::vector<Expr> operands;
    for (const NodeId operand : step.graph[own].operands) operands.push_back(node(operand));
    operands.back() = stand_in->second;
    result = rebuild(step.graph[own], operands);
  }
  if (result->op != Op::delay) return reverse_derivative(result, k, cotangent);

  // A delay's credit goes straight to the steps that it came from, and not through its past. What
  // came from before the window would be lost, so it goes to the same input within the window,
  // whose traces are much alike. In a recurrence that would have to be known before it is found.
  if (k != delay_operand::kInput) return {};
  const std::int64_t window = rule.is_bptt ? 0 : rule.window.value_or(1);
  return delay_back(result, cotangent, window, !feeds_its_own_input(step, own));
}

Derivatives Credit::backpropagate(Derivatives seeds) {
  // To cross steps, each state gets a backward recurrence: the cotangent that its old value has in
  // one step is that of its new value in the step before.
  struct Adjoint {
    Expr from_later_step;
    NodeId old_state;
  };
  const bool crosses_steps = rule.is_bptt || rule.window.value_or(1) > 1;
  std::vector<Adjoint> adjoints;
  for (const StepState& state : step.states) {
    const bool has_derivative = state.domain == Domain::real || state.packed;
    if (!crosses_steps || !has_derivative) continue;
    if (delay_reading(step.graph, state.previous) >= 0) continue;
    const Expr later = block.open(Direction::backward, node(state.previous).like(0));
    seeds.add(state.next, later);
    adjoints.push_back({later, state.previous});
  }

  Derivatives cotangents =
      pull_back(block.graph, step.graph.size(), seeds, within_samples(block.graph),
                std::bind_front(&Credit::send_signal_back, this));
  for (const Adjoint& adjoint : adjoints) {
    Expr to_earlier_step = cotangents[adjoint.old_state];
    // Nothing goes back past the start of a window. The traces take over there.
    if (to_earlier_step && !rule.is_bptt)
      to_earlier_step = select(window_start(), to_earlier_step.like(0), to_earlier_step);
    block.close(adjoint.from_later_step, to_earlier_step);
  }
  return cotangents;
}

Expr Credit::input_cotangent() const {
  const Expr found = backpropagated_[step.input.node];
  return expand(found ? found : node(step.input.node).like(0), Rate::step);
}

Expr Credit::window_start() const { return port(block.graph, ports::kWindowStart, Rate::step, 1); }

Expr Credit::at_window_start(Expr x) const {
  if (!x || rule.window == 1) return x;
  return select(window_start(), x, x.like(0));
}

Derivatives Credit::cotangents_around(const Group& group) const {
  // Paths inside the update are the traces' to follow, so stopping at it counts each path once.
  const EdgeFilter has_rows = within_samples(block.graph);
  const auto passes = [&](NodeId id, NodeId operand) {
    return !group.updates(id) && has_rows(id, operand);
  };
  // Past the update's last node there is nothing to stop at, and backpropagation has the answer.
  const NodeId last = group.update.back();
  Derivatives around;
  const auto cotangent_of = [&](NodeId id) { return id > last ? backpropagated_[id] : around[id]; };
  std::vector<NodeId> nearby =
      downstream(step.graph, group.update, [&](NodeId id, NodeId) { return id <= last; }).sorted();
  std::ranges::reverse(nearby);
  for (const NodeId id : nearby) {
    around.add(id, gather_cotangent(node(id), step.graph.size(), seeds_[id], cotangent_of, passes,
                                    std::bind_front(&Credit::send_signal_back, this)));
  }
  for (const NodeId spike : group.spikes) {
    if (spike > last) around.add(spike, backpropagated_[spike]);
  }
  return around;
}

/// The modulator, weighted by the mask, with an entry for each of the group's neurons.
Expr Credit::modulator_for(const Group& group) const {
  if (!task.wants_gradient()) return {};
  if (task.goal != BlockTask::Goal::loss_gradient || step.loss->modulator.node < 0)
    fail("this rule learns from a modulator, and not from a loss or its gradient; give it one");
  const ShapedNode& modulator = step.loss->modulator;
  const StepState& state = step.states[group.states[0]];
  const std::optional<Strided> layout = broadcast_layout(modulator.dims, state.initial.dims());
  if (!layout) {
    fail(
        "the modulator has shape {} for each sample, which does not broadcast to the state '{}' of "
        "shape {}; give one number for each sample",
        to_string(modulator.dims), state.path, to_string(state.initial.dims()));
  }
  const Expr weight = port(block.graph, ports::kWeight, Rate::step, 1);
  const Expr value = node(modulator.node);
  // Selected, and not only multiplied, since a masked step's modulator may be NaN.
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
  const Derivatives same_step = pull_back_locally(learning_signal(group));
  for (const NodeId site : group.sites) accumulate(site_cotangents[site], same_step[site]);
}

Derivatives Credit::pull_back_locally(const Derivatives& seeds) const {
  return pull_back(block.graph, step.graph.size(), seeds, within_neurons(block.graph));
}

Derivatives Credit::push_forward_locally(const Derivatives& seeds) const {
  return push_forward(block.graph, step.graph.size(), seeds, within_neurons(block.graph));
}

Derivatives Credit::push_forward_across_neurons(const Group& group, const Derivatives& seeds,
                                                const Propagation& through) const {
  const NodeSet on_path = recurrent_paths(step, group);
  const auto passes = [&](NodeId id, NodeId) { return on_path[id]; };
  return push_forward(block.graph, step.graph.size(), seeds, passes, through);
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

FactoredMatrix* Credit::factored(NodeId site) const {
  const auto found = std::ranges::find(block.factored, site, &FactoredMatrix::site);
  return found == block.factored.end() ? nullptr : &*found;
}

void Credit::hand_over(const std::string& port, Expr factor, Rate rate) {
  block.outputs.push_back({port, expand(factor, rate).id});
}

void Credit::hand_over_sites() {
  for (const FactoredMatrix& matrix : block.factored) {
    const Expr site = node(matrix.site);
    const Expr x = site.operand(0);
    block.outputs.push_back(
        {.port = ports::factor_bits(matrix.path), .node = x.id, .as_bits = true});
    const bool is_spike_input = task.binary_input && x.id == step.input.node;
    if (x->domain != Domain::binary && !is_spike_input)
      hand_over(ports::factor_values(matrix.path), x, Rate::step);
    if (!task.wants_gradient()) continue;
    const Expr cotangent = std::exchange(site_cotangents[site.id], {});
    hand_over(ports::factor_cotangent(matrix.path), cotangent ? cotangent : site.like(0),
              Rate::step);
  }
}

Derivatives Credit::to_parameters(const std::vector<Expr>& of_sites, Derivatives shared) const {
  // The edge from a site to its weight is where rows are summed: an outer product for a matrix, and
  // a total for a bias. Beyond it, all values are shared.
  for (NodeId id = 0; id < step.graph.size(); ++id) {
    const NodeId weight = weight_of(step.graph, id);
    if (weight < 0 || !of_sites[id] || step.graph[weight].op == Op::literal) continue;
    const std::size_t weight_operand = step.graph[id].operands.size() - 1;
    const Expr cotangent = expand(of_sites[id], Rate::step);
    shared.add(weight, reverse_derivative(node(id), weight_operand, cotangent));
  }
  return pull_back(block.graph, step.graph.size(), shared, within_shared(block.graph),
                   reverse_derivative_keeping_zeros);
}

void Credit::add_gradient(const StepParameter& parameter, Expr gradient) {
  if (!gradient || analysis.is_frozen(parameter)) return;
  block.outputs.push_back(
      {.port = ports::kGradientPrefix + parameter.path, .node = gradient.id, .accumulates = true});
}

void Credit::finish() {
  const Derivatives gradients = to_parameters(site_cotangents, weight_cotangents);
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
