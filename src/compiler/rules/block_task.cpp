#include "compiler/rules/block_task.h"

#include "compiler/rules/rules.h"

namespace spiketrace {

BlockGraph build_block(const TraceGraph& traced, const Step& step, const BlockTask& task) {
  using Goal = BlockTask::Goal;
  BlockGraph block{step.graph};
  Graph& graph = block.graph;
  for (const StepState& state : step.states) {
    const std::string name = ports::kStatePrefix + state.path;
    const std::int64_t width = state.initial.size();
    const NodeId entry = graph.add({.op = Op::port,
                                    .rate = Rate::sample,
                                    .width = width,
                                    .inner = state.packed ? width : 0,
                                    .name = name});
    block.recurrences.push_back({Direction::forward, entry, state.next, state.packed});
    block.outputs.push_back({ports::kNextPrefix + name, block.last({&graph, state.previous}).id});
  }
  for (const std::string& name : task.record_spikes) {
    block.outputs.push_back(
        {.port = ports::spikes(name), .node = step.find_value(name).node, .as_bits = true});
  }
  if (task.gives_outputs) block.outputs.push_back({ports::kOutput, step.output.node});
  for (const std::string& name : task.record) {
    block.outputs.push_back({ports::recorded(name), step.find_value(name).node});
  }

  Derivatives seeds;
  if (task.goal == Goal::loss || task.goal == Goal::loss_gradient) {
    block.outputs.push_back({ports::kLoss, step.loss->value});
  }
  if (task.goal == Goal::loss_gradient) {
    seeds.add(step.loss->value, port(graph, ports::kWeight, Rate::step, 1));
  } else if (task.goal == Goal::given_gradient) {
    const std::int64_t width = graph[step.output.node].width;
    seeds.add(step.output.node, port(graph, ports::kOutputGradient, Rate::step, width));
    if (step.penalty >= 0) seeds.add(step.penalty, literal(graph, 1, 1));
  }
  if (task.goal >= Goal::loss_gradient || task.writes_traces) {
    Credit credit(block, traced, step, task, seeds);
    add_trace_credit(credit);
    if (task.goal < Goal::loss_gradient) return block;
    credit.finish();
    if (traced.axes.signal == RuleAxes::Signal::bootstrapped) add_synthetic_gradients(credit);
  }
  return block;
}

}  // namespace spiketrace
