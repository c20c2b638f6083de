#include "compiler/rules/tape.h"

#include <map>
#include <set>

#include "compiler/block_task.h"
#include "graph/delays.h"

namespace spiketrace {
namespace {

/// By node of the step, the domain of its values on the tape.
std::map<NodeId, Domain> find_tapeable(const BlockGraph& block, const Step& step) {
  const Graph& graph = step.graph;
  std::map<NodeId, Domain> tapeable;
  // A delay line's kernels read its states as they are on entry.
  std::set<NodeId> of_delays;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    const bool is_costly = node.op == Op::product || node.op == Op::delay || node.op == Op::plastic;
    if (is_costly && node.rate == Rate::step) tapeable[id] = node.domain;
    if (node.op != Op::delay) continue;
    of_delays.insert({node.operands[delay_operand::kPast], node.operands[delay_operand::kStarted]});
  }
  for (std::size_t i = 0; i < step.states.size(); ++i) {
    const StepState& state = step.states[i];
    if (of_delays.contains(state.previous)) continue;
    const Node& next = graph[state.next];
    if (next.op == Op::elementwise) tapeable[state.next] = next.domain;
    const Domain on_entry = block.graph[block.recurrences[i].initial].domain;
    const bool is_binary = on_entry == Domain::binary && next.domain == Domain::binary;
    tapeable[state.previous] = is_binary ? Domain::binary : graph[state.previous].domain;
  }
  return tapeable;
}

}  // namespace

std::vector<NodeId> read_from_tape(BlockGraph& block, const Step& step) {
  const std::map<NodeId, Domain> tapeable = find_tapeable(block, step);
  std::map<NodeId, NodeId> port_of;
  block.rewrite([&](Expr node, const std::vector<Expr>&) -> Expr {
    const auto found = tapeable.find(node.id);
    if (found == tapeable.end()) return {};
    port_of[node.id] = block.graph.add({.op = Op::port,
                                        .rate = Rate::step,
                                        .domain = found->second,
                                        .width = node->width,
                                        .name = ports::taped(node.id)});
    return {&block.graph, port_of[node.id]};
  });
  for (std::size_t i = 0; i < step.states.size(); ++i) block.recurrences[i].packed = false;

  const std::vector<bool> live = block.live();
  std::vector<NodeId> read;
  for (const auto& [id, port] : port_of) {
    if (live[port]) read.push_back(id);
  }
  return read;
}

}  // namespace spiketrace
