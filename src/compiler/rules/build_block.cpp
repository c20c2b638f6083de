#include "compiler/rules/build_block.h"

#include "compiler/rules/factoring.h"
#include "compiler/rules/synthetic.h"
#include "compiler/rules/tape.h"
#include "compiler/rules/trace_kind.h"

namespace spiketrace {
namespace {

/// Recurrence i is state i. It starts from one port, and its last value goes to another.
void carry_states(BlockGraph& block, const Step& step, const BlockTask& task) {
  for (const StepState& state : step.states) {
    const std::string name = ports::kStatePrefix + state.path;
    const std::int64_t width = state.initial.size();
    const bool is_binary = task.binary_states && step.stores_spikes(state);
    const NodeId entry = block.graph.add({.op = Op::port,
                                          .rate = Rate::sample,
                                          .domain = is_binary ? Domain::binary : Domain::real,
                                          .width = width,
                                          .inner = state.packed ? width : 0,
                                          .name = name});
    block.recurrences.push_back({Direction::forward, entry, state.next, state.packed});
    if (task.half == BlockTask::Half::backward) continue;
    const Expr exit = block.last({&block.graph, state.previous});
    block.outputs.push_back({ports::kNextPrefix + name, exit.id});
  }
}

void add_wanted_outputs(BlockGraph& block, const Step& step, const BlockTask& task) {
  for (const std::string& name : task.record_spikes) {
    block.outputs.push_back(
        {.port = ports::spikes(name), .node = step.find_value(name).node, .as_bits = true});
  }
  if (task.gives_outputs) block.outputs.push_back({ports::kOutput, step.output.node});
  for (const std::string& name : task.record)
    block.outputs.push_back({ports::recorded(name), step.find_value(name).node});
  if (task.goal == BlockTask::Goal::loss || task.goal == BlockTask::Goal::loss_gradient)
    block.outputs.push_back({ports::kLoss, step.loss->value});
}

/// Where backpropagation starts at each step.
Derivatives loss_cotangents(Graph& graph, const Step& step, const BlockTask& task) {
  Derivatives seeds;
  if (task.goal == BlockTask::Goal::loss_gradient) {
    seeds.add(step.loss->value, port(graph, ports::kWeight, Rate::step, 1));
  } else if (task.goal == BlockTask::Goal::given_gradient) {
    const std::int64_t width = graph[step.output.node].width;
    seeds.add(step.output.node, port(graph, ports::kOutputGradient, Rate::step, width));
    if (step.penalty >= 0) seeds.add(step.penalty, port(graph, ports::kWeight, Rate::step, 1));
  }
  return seeds;
}

BlockGraph extend_step(const RuleAxes& rule, const Analysis& analysis, const Step& step,
                       const BlockTask& task) {
  BlockGraph block{step.graph};
  carry_states(block, step, task);
  add_wanted_outputs(block, step, task);
  if (!task.wants_gradient() && !task.writes_traces) return block;

  if (task.is_factored) block.factored = find_factorable(rule, analysis, step).matrices;
  Credit credit(block, rule, analysis, step, task, loss_cotangents(block.graph, step, task));
  if (!rule.is_bptt) add_trace_credit(credit);
  credit.hand_over_sites();
  if (!task.wants_gradient()) return block;

  credit.finish();
  if (task.gives_input_gradient)
    block.outputs.push_back({ports::kInputGradient, credit.input_cotangent().id});
  if (rule.signal == RuleAxes::Signal::bootstrapped) add_synthetic_gradients(credit);
  return block;
}

/// Of the backward halves that may follow, the one that reads the most.
BlockTask fullest_backward_half(const BlockTask& forward) {
  return {.goal = BlockTask::Goal::given_gradient,
          .binary_input = forward.binary_input,
          .binary_states = forward.binary_states,
          .reads_traces = true,
          .writes_traces = true,
          .gives_outputs = false,
          .half = BlockTask::Half::backward,
          .gives_input_gradient = forward.gives_input_gradient};
}

}  // namespace

BlockGraph apply_rule(const RuleAxes& rule, const Analysis& analysis, const Step& step,
                      const BlockTask& task) {
  BlockGraph block = extend_step(rule, analysis, step, task);
  if (task.half == BlockTask::Half::backward) read_from_tape(block, step);
  if (task.half == BlockTask::Half::forward) {
    BlockGraph backward = extend_step(rule, analysis, step, fullest_backward_half(task));
    for (const NodeId id : read_from_tape(backward, step))
      block.outputs.push_back({ports::taped(id), id});
  }
  return block;
}

}  // namespace spiketrace
