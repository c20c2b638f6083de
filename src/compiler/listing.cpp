#include "compiler/listing.h"

#include <fmt/core.h>

#include <map>

#include "base/text.h"
#include "compiler/analysis/flow.h"

namespace spiketrace {
namespace {

/// Such as "%7 [steps, batch, 256] = add(%5, %6)".
std::string node_line(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  const char* const rows = node.rate == Rate::step     ? "steps, batch, "
                           : node.rate == Rate::sample ? "batch, "
                                                       : "";
  return fmt::format("%{} [{}{}] = {}", id, rows, node.width, definition_text(graph, id));
}

/// The parameters that a site's weight is made from.
std::vector<std::string> parameters_at(const Step& step, NodeId site) {
  const std::vector<bool> feeds = step.graph.needed_by({weight_of(step.graph, site)});
  std::vector<std::string> paths;
  for (const StepParameter& parameter : step.parameters) {
    if (feeds[parameter.node]) paths.push_back(parameter.path);
  }
  return paths;
}

std::string stage_title(int stage) {
  if (stage == Slot::kSetup) return "setup";
  if (stage == Slot::kFinish) return "finish";
  return fmt::format("sweep, {}", to_string(order_of(stage)));
}

}  // namespace

std::string list_groups(const Analysis& analysis) {
  const Step& step = analysis.step;
  std::string text;
  for (int g = 0; g < std::ssize(analysis.groups); ++g) {
    const Group& group = analysis.groups[g];
    std::vector<std::string> states;
    for (const int state : group.states) states.push_back(step.states[state].path);
    text += fmt::format("group {}: {}\n", g, join(states));
    for (int s = 0; s < std::ssize(group.sites); ++s) {
      text += fmt::format("  site {}.{} at %{}, for {}: {}\n", g, s, group.sites[s],
                          join(parameters_at(step, group.sites[s])),
                          analysis.rule.describe_trace(analysis, g, s));
    }
  }
  return text;
}

std::string list_diagnostics(const Analysis& analysis) {
  std::string text;
  for (const Diagnostic& found : analysis.diagnostics)
    text += fmt::format("{} [{}]: {}\n", to_string(found.level), found.kind, found.message);
  return text;
}

std::string list_dropped_paths(const Analysis& analysis) {
  std::string text;
  for (std::size_t p = 0; p < analysis.dropped.size(); ++p) {
    const std::vector<std::string>& dropped = analysis.dropped[p];
    text += fmt::format("{}: {}\n", analysis.step.parameters[p].path,
                        dropped.empty() ? "exact" : "leaves out " + join(dropped, "; "));
  }
  return text;
}

std::string list_parameters(const Analysis& analysis) {
  std::string text;
  for (const StepParameter& parameter : analysis.step.parameters) {
    text += fmt::format("{} {}{}\n", parameter.path, to_string(parameter.dims),
                        parameter.of_rule ? ", the rule's" : "");
  }
  return text;
}

std::string list_memory(const Analysis& analysis) {
  const MemoryNeed& need = analysis.memory;
  return fmt::format("a sample holds {} of states, {} of traces, and {} of tape for each of {}\n",
                     format_bytes(need.states_per_sample), format_bytes(need.traces_per_sample),
                     format_bytes(need.tape_per_sample_step),
                     need.block == 0 ? "its steps" : fmt::format("up to {} steps", need.block));
}

std::string list_block(const BlockGraph& block) {
  const Graph& graph = block.graph;
  const std::vector<bool> live = block.live();
  std::vector<bool> is_carried(block.recurrences.size());
  std::string text;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (!live[id] || node.op == Op::literal) continue;
    text += fmt::format("  {}\n", node_line(graph, id));
    if (node.op == Op::carried || node.op == Op::last) is_carried[node.index] = true;
  }
  for (std::size_t i = 0; i < block.recurrences.size(); ++i) {
    const Recurrence& recurrence = block.recurrences[i];
    if (!is_carried[i]) continue;
    text +=
        fmt::format("recurrence {}, {}: starts as {}, and hands on {}\n", i,
                    recurrence.direction == Direction::forward ? "forward" : "backward",
                    operand_text(graph, recurrence.initial), operand_text(graph, recurrence.next));
  }
  for (const Output& output : block.outputs) {
    text += fmt::format("{} {} {}\n", output.port, output.accumulates ? "+=" : "=",
                        operand_text(graph, output.node));
  }
  return text;
}

std::string list_timetable(const BlockGraph& block, const Timetable& timetable) {
  std::map<int, std::map<int, std::vector<NodeId>>> stages;
  const std::vector<bool> live = block.live();
  std::string recomputed;
  for (NodeId id = 0; id < block.graph.size(); ++id) {
    const Slot slot = timetable.slots[id];
    if (timetable.placed[id]) {
      stages[slot.stage][slot.level].push_back(id);
    } else if (live[id] && timetable.recomputed[id]) {
      recomputed += fmt::format("  {}\n", node_line(block.graph, id));
    }
  }
  std::string text;
  for (const auto& [stage, levels] : stages) {
    text += stage_title(stage) + "\n";
    for (const auto& [level, nodes] : levels) {
      for (const NodeId id : nodes)
        text += fmt::format("  level {}: {}\n", level, node_line(block.graph, id));
    }
  }
  return recomputed.empty() ? text
                            : text + "recomputed in each kernel that needs it\n" + recomputed;
}

}  // namespace spiketrace
