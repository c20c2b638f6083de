// An exported model only runs, so all that it would work out from its weights alone can be worked
// out now. This is constant folding: the parameters, and the ports that say how far training is,
// are given their values, and every node that reads only constants becomes one.

#include "exchange/frozen.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "base/fail.h"
#include "compiler/driver.h"
#include "events/synapse_list.h"
#include "graph/delays.h"
#include "graph/operation.h"
#include "graph/rewrite_step.h"
#include "graph/saved_step.h"

namespace spiketrace::exchange {
namespace {

using Numbers = std::vector<double>;

Numbers multiply_shared(const Node& node, const Numbers& x, const Numbers& matrix) {
  Numbers out(node.width);
  const std::int64_t runs = std::ssize(x) / node.inner, outputs = node.width / runs;
  const std::vector<Synapse> synapses =
      node.connection ? list_synapses(node.connection, matrix) : std::vector<Synapse>{};
  for (std::int64_t run = 0; run < runs; ++run) {
    for (const Synapse& synapse : synapses)
      out[run * outputs + synapse.output] += x[run * node.inner + synapse.input] * synapse.weight;
    for (std::int64_t k = 0; !node.connection && k < std::ssize(matrix); ++k)
      out[run * outputs + k % outputs] += x[run * node.inner + k / outputs] * matrix[k];
  }
  return out;
}

Numbers evaluate_shared(const Node& node, const std::vector<Numbers>& x) {
  if (node.op == Op::product) return multiply_shared(node, x[0], x[1]);
  Numbers out(node.width, node.op == Op::fold && node.opcode == Opcode::maximum
                              ? -std::numeric_limits<double>::infinity()
                              : 0);
  if (node.op == Op::view)
    node.layout.for_each([&](auto index, auto address) { out[index] = x[0][address]; });
  if (node.op == Op::fold)
    node.layout.for_each([&](auto index, auto address) {
      out[address] = evaluate(node.opcode, out[address], x[0][index]);
    });
  const auto operand = [&](std::size_t k, std::int64_t i) {
    return k < x.size() ? x[k][i % x[k].size()] : 0;
  };
  for (std::int64_t i = 0; node.op == Op::elementwise && i < node.width; ++i)
    out[i] = evaluate(node.opcode, operand(0, i), operand(1, i), operand(2, i));
  return out;
}

/// A draw of 0 or more, as dropout asks for outside training.
bool is_certain(const Node& node, const std::vector<Expr>& operands) {
  if (!node.is(Opcode::greater_equal) || operands[0]->op != Op::noise) return false;
  const std::optional<Numbers> bounds = values_of(*operands[1].graph, operands[1].id);
  return bounds && std::ranges::max(*bounds) <= 0;
}

Expr as_constant(Graph& graph, const Numbers& values) {
  return values.size() == 1 ? literal(graph, values[0], 1)
                            : constant(graph, Tensor::from({std::ssize(values)}, values));
}

Expr fix_delays(const std::vector<Expr>& operands, const SourceLocation& where,
                std::string_view format) {
  std::vector<Numbers> known(2);
  for (std::size_t k = delay_operand::kLags; k < operands.size(); ++k) {
    std::optional<Numbers> values = values_of(*operands[k].graph, operands[k].id);
    if (!values)
      fail("{} cannot learn the delays at {}; freeze that layer, or export without learning",
           format, where.str());
    known[k - delay_operand::kLags] = std::move(*values);
  }
  return with_fixed_delays(operands[delay_operand::kInput], operands[delay_operand::kPast],
                           known[0], known[1]);
}

/// The values of a shared node's operands, if it has some and all are constants.
std::optional<std::vector<Numbers>> constant_operands(const NodeToCopy& old) {
  if (old.node().rate != Rate::shared || old.operands.empty()) return std::nullopt;
  std::vector<Numbers> values;
  for (const Expr operand : old.operands) {
    std::optional<Numbers> numbers = values_of(old.to, operand.id);
    if (!numbers) return std::nullopt;
    values.push_back(std::move(*numbers));
  }
  return values;
}

/// A choice whose condition is all zeros, such as "training".
bool is_never_taken(const NodeToCopy& old) {
  if (!old.node().is(Opcode::select)) return false;
  const std::optional<Numbers> condition = values_of(old.to, old.operands[0].id);
  return condition && std::ranges::count(*condition, 0) == old.node().width;
}

/// `known` has the values of some ports, by name.
Expr fold_constants(const NodeToCopy& old, const std::map<std::string, Numbers>& known,
                    std::string_view format) {
  const Node& node = old.node();
  if (node.op == Op::constant) return as_constant(old.to, *values_of(old.from, old.id));
  if (node.op == Op::port && known.contains(node.name))
    return as_constant(old.to, known.at(node.name));
  if (const auto values = constant_operands(old))
    return as_constant(old.to, evaluate_shared(node, *values));
  if (node.op == Op::delay) return fix_delays(old.operands, old.from.location(old.id), format);
  if (is_never_taken(old)) return expand(old.operands[2], node.rate);
  if (is_certain(node, old.operands)) return expand(literal(old.to, 1, node.width), node.rate);
  return old.copy();
}

void refuse_unexportable(const Step& step, std::string_view format) {
  const auto refuse = [&](const char* what) {
    fail("{} cannot hold {}; take it out of the model", format, what);
  };
  const std::vector<bool> is_used = forward_nodes(step);
  for (NodeId id = 0; id < step.graph.size(); ++id) {
    if (!is_used[id]) continue;
    const Node& node = step.graph[id];
    if (node.op == Op::noise) refuse("random numbers");
    if (node.op == Op::plastic) refuse("plasticity");
    if (node.op == Op::port &&
        (step.size_ports.contains(node.name) || step.condition_ports.contains(node.name)))
      refuse("the batch size as a number");
  }
}

/// binarize(x) is traced as spike(detach(abs(x)) + ...), and its user wrote no abs.
bool begins_binarize(const Graph& graph, NodeId id) {
  for (NodeId last = id; last < graph.size(); ++last) {
    NodeId at = last;
    const auto passes = [&](Opcode opcode) {
      if (!graph[at].is(opcode)) return false;
      at = graph[at].operands[0];
      return true;
    };
    if (passes(Opcode::spike) && passes(Opcode::add) && passes(Opcode::detach) && at == id)
      return graph[id].is(Opcode::abs);
  }
  return false;
}

}  // namespace

std::optional<Numbers> values_of(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (node.op == Op::expand) return values_of(graph, node.operands[0]);
  if (node.op == Op::literal) return Numbers(node.width, node.number);
  return node.op == Op::constant ? std::optional(graph.constants()[node.index].to_doubles())
                                 : std::nullopt;
}

std::string describe_node(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  const SourceLocation& where = graph.location(id);
  const bool has_opcode =
      node.op == Op::elementwise || (node.op == Op::fold && node.opcode == Opcode::maximum);
  const std::string_view moves = node.op == Op::fold   ? "a sum or a join"
                                 : node.op == Op::view ? "a slice or a broadcast"
                                                       : operation(node.op).name;
  const std::string_view name = has_opcode ? to_string(node.opcode) : moves;
  return fmt::format("{}{}", begins_binarize(graph, id) ? "binarize" : name,
                     where.known() ? " (" + where.str() + ")" : "");
}

std::vector<bool> forward_nodes(const Step& step) {
  std::vector<bool> marks(step.graph.size());
  marks[step.output.node] = true;
  for (const StepState& state : step.states) marks[state.next] = true;
  for (NodeId id = step.graph.size(); id-- > 0;) {
    if (!marks[id]) continue;
    const Node& node = step.graph[id];
    const std::size_t read = node.is(Opcode::spike) ? 1 : node.operands.size();
    for (std::size_t k = 0; k < read; ++k) marks[node.operands[k]] = true;
  }
  return marks;
}

Step frozen_step(const Learner& learner, bool keeps_parameters, std::string_view format) {
  const Snapshot snapshot = learner.snapshot();
  Step step = load_step(snapshot.text.at("model"), snapshot.tensors);
  step.recorded.clear();
  std::map<std::string, Numbers> known{{ports::kTraining, {0}},
                                       {ports::kCompletion, {learner.completion()}}};
  const auto is_fixed = [&](const std::string& path) {
    return !keeps_parameters || learner.graph()->frozen.contains(path);
  };
  for (const auto& [path, values] : learner.parameters()) {
    if (is_fixed(path))
      known[ports::parameter(path)] =
          learner.graph()->step.parameter(path).reoriented(values).to_doubles();
  }
  step = rewrite_step(std::move(step),
                      [&](const NodeToCopy& old) { return fold_constants(old, known, format); });
  std::erase_if(step.parameters, [&](const StepParameter& p) { return is_fixed(p.path); });
  refuse_unexportable(step, format);
  return step;
}

}  // namespace spiketrace::exchange
