#include "exchange/frozen.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "base/fail.h"
#include "compiler/driver.h"
#include "events/synapse_list.h"
#include "graph/delays.h"
#include "graph/expr.h"
#include "graph/operation.h"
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
    const Node& node = step.graph[id];
    for (std::size_t k = 0; marks[id] && k < (node.is(Opcode::spike) ? 1 : node.operands.size());
         ++k)
      marks[node.operands[k]] = true;
  }
  return marks;
}

Step frozen_step(const Learner& learner, bool keeps_parameters, std::string_view format) {
  const Snapshot snapshot = learner.snapshot();
  Step step = load_step(snapshot.text.at("model"), snapshot.tensors);
  const Graph old = std::exchange(step.graph, {});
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

  std::vector<Expr> copies;
  for (NodeId id = 0; id < old.size(); ++id) {
    const Node& node = old[id];
    step.graph.set_location(old.location(id));
    std::vector<Expr> operands;
    std::vector<Numbers> values;
    for (const NodeId operand : node.operands) {
      operands.push_back(copies[operand]);
      if (auto numbers =
              node.rate == Rate::shared ? values_of(step.graph, copies[operand].id) : std::nullopt)
        values.push_back(std::move(*numbers));
    }
    const std::optional<Numbers> condition =
        node.is(Opcode::select) ? values_of(step.graph, operands[0].id) : std::nullopt;
    if (node.op == Op::constant || (node.op == Op::port && known.contains(node.name))) {
      copies.push_back(
          as_constant(step.graph, node.op == Op::port ? known[node.name] : *values_of(old, id)));
    } else if (operands.empty()) {
      copies.push_back({&step.graph, step.graph.add(node)});
    } else if (values.size() == operands.size()) {
      copies.push_back(as_constant(step.graph, evaluate_shared(node, values)));
    } else if (node.op == Op::delay) {
      copies.push_back(fix_delays(operands, old.location(id), format));
    } else if (condition && std::ranges::count(*condition, 0) == node.width) {
      copies.push_back(expand(operands[2], node.rate));
    } else if (is_certain(node, operands)) {
      copies.push_back(expand(literal(step.graph, 1, node.width), node.rate));
    } else {
      copies.push_back(rebuild(node, operands));
    }
  }

  const auto move = [&](NodeId& id, Rate rate = Rate::step) {
    id = id < 0 ? id : expand(copies[id], rate).id;
  };
  for (StepParameter& parameter : step.parameters) move(parameter.node, Rate::shared);
  for (StepState& state : step.states) move(state.previous), move(state.next);
  for (NodeId* id : {&step.input.node, &step.output.node, &step.penalty}) move(*id);
  if (step.loss) move(step.loss->value), move(step.loss->modulator.node);
  std::erase_if(step.parameters, [&](const StepParameter& p) { return is_fixed(p.path); });
  step.recorded.clear();

  const std::vector<bool> is_used = forward_nodes(step);
  for (NodeId id = 0; id < step.graph.size(); ++id) {
    const Node& node = step.graph[id];
    const bool is_size = node.op == Op::port && (step.size_ports.contains(node.name) ||
                                                 step.condition_ports.contains(node.name));
    if (is_used[id] && (is_size || node.op == Op::noise || node.op == Op::plastic))
      fail("{} cannot hold {}; take it out of the model", format,
           is_size                ? "the batch size as a number"
           : node.op == Op::noise ? "random numbers"
                                  : "plasticity");
  }
  return step;
}

}  // namespace spiketrace::exchange
