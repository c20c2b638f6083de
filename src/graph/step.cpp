#include "graph/step.h"

#include "base/fail.h"
#include "base/text.h"
#include "graph/operation.h"

namespace spiketrace {

std::vector<NodeId> Step::results() const {
  std::vector<NodeId> nodes = scored();
  for (const StepState& state : states) nodes.push_back(state.next);
  for (const auto& [name, value] : recorded) nodes.push_back(value.node);
  if (loss) nodes.push_back(loss->value);
  if (loss && loss->modulator.node >= 0) nodes.push_back(loss->modulator.node);
  return nodes;
}

bool Step::reads_completion() const {
  const std::vector<bool> live = graph.needed_by(results());
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (live[id] && graph[id].op == Op::port && graph[id].name == ports::kCompletion) return true;
  }
  return false;
}

ShapedNode Step::find_value(const std::string& name) const {
  std::vector<std::string> names;
  for (const StepState& state : states) {
    if (state.path == name) return {state.next, state.initial.dims()};
    names.push_back(state.path);
  }
  for (const auto& [known, value] : recorded) {
    if (known == name) return value;
    names.push_back(known);
  }
  fail("'{}' is neither a state nor a value named with record; {}", name, suggest(name, names));
}

std::string operand_text(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  return node.op == Op::literal ? fmt::format("{}", node.number) : fmt::format("%{}", id);
}

std::string definition_text(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  std::vector<std::string> arguments;
  for (const NodeId operand : node.operands) arguments.push_back(operand_text(graph, operand));
  if (!node.name.empty()) arguments.push_back(node.name);
  if (node.op == Op::constant || node.op == Op::carried || node.op == Op::last) {
    arguments.push_back(std::to_string(node.index));
  }
  if (node.op == Op::fold) arguments.emplace_back(to_string(node.opcode));
  if (node.connection)
    arguments.emplace_back(node.connection.wiring->generator() ? "generated" : "sparse");
  if (node.inner > 0) arguments.push_back(fmt::format("inner={}", node.inner));
  if (!node.layout.dims.empty()) {
    arguments.push_back(fmt::format("dims={}, strides={}, offset={}", to_string(node.layout.dims),
                                    to_string(node.layout.strides), node.layout.offset));
  }
  const auto name = node.op == Op::elementwise ? to_string(node.opcode) : operation(node.op).name;
  return fmt::format("{}({})", name, join(arguments));
}

std::string to_string(const Step& step) {
  const std::vector<bool> live = step.graph.needed_by(step.results());
  std::string text = "step\n";
  for (NodeId id = 0; id < step.graph.size(); ++id) {
    const Node& node = step.graph[id];
    if (!live[id] || node.op == Op::literal) continue;
    text += fmt::format("  %{} [{}{}] = {}\n", id, node.rate == Rate::shared ? "" : "batch, ",
                        node.width, definition_text(step.graph, id));
  }
  for (std::size_t i = 0; i < step.states.size(); ++i) {
    text += fmt::format("state {} ({}) = %{}\n", i, step.states[i].path, step.states[i].next);
  }
  for (const auto& [name, value] : step.recorded) {
    text += fmt::format("record {} = %{}\n", name, value.node);
  }
  text += fmt::format("output = %{}\n", step.output.node);
  if (step.loss) text += fmt::format("loss = %{}\n", step.loss->value);
  for (const TracingBool& condition : step.conditions) text += "given " + condition.str() + "\n";
  return text;
}

Tensor StepParameter::reoriented(const Tensor& values) const {
  if (!is_shown_transposed) return values;
  TensorView view = values.view();
  std::ranges::reverse(view.dims);
  std::ranges::reverse(view.strides);
  return Tensor(view);
}

const StepParameter& Step::parameter(const std::string& path) const {
  const auto found = std::ranges::find(parameters, path, &StepParameter::path);
  ensure(found != parameters.end(), "a parameter's path has been checked");
  return *found;
}

}  // namespace spiketrace
