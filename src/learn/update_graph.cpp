#include "learn/update_graph.h"

#include <algorithm>
#include <set>

#include "compiler/block_task.h"

namespace spiketrace {
namespace {

Expr gradient_of(Graph& graph, const StepParameter& parameter) {
  return port(graph, ports::kGradientPrefix + parameter.path, Rate::shared,
              element_count(parameter.dims));
}

Expr zero_where_finite(Expr x) {
  const Expr size = elementwise(Opcode::abs, {x});
  return select(elementwise(Opcode::greater, {x.like(INFINITY), size}), x.like(0), x);
}

/// The first product of the model whose matrix is the parameter, or is made from it entry by entry,
/// as by a mask or by rounding to int8. Null if there is none.
const Node* product_by(const Step& step, const StepParameter& parameter) {
  // The loss is left out, since a model has it only once it has been saved and loaded.
  std::vector<NodeId> results = step.scored();
  for (const StepState& state : step.states) results.push_back(state.next);
  const std::vector<bool> live = step.graph.needed_by(results);
  std::set<NodeId> matrices{parameter.node};
  const auto is_matrix = [&](NodeId id) { return matrices.contains(id); };
  for (NodeId id = 0; id < step.graph.size(); ++id) {
    const Node& node = step.graph[id];
    if (!live[id]) continue;
    if (node.op == Op::elementwise && std::ranges::any_of(node.operands, is_matrix))
      matrices.insert(id);
    if (node.op == Op::product && node.rate == Rate::step && is_matrix(node.operands[1]))
      return &node;
  }
  return nullptr;
}

/// Each array is overwritten by the one kernel that reads its old values, which is safe.
class ParameterUpdate {
 public:
  ParameterUpdate(BlockGraph& block, const StepParameter& parameter, const Optimizer& settings)
      : block_(block), parameter_(parameter), settings_(settings), own_(settings, parameter) {}

  void add(const Step& step) {
    const Expr gathered = gradient_of(block_.graph, parameter_);
    const Expr weight = array(ports::parameter(parameter_.path), gathered->width);
    Expr moved = weight - descent(step, gathered, weight);
    if (std::isfinite(own_.low))
      moved = elementwise(Opcode::maximum, {moved, moved.like(own_.low)});
    if (std::isfinite(own_.high))
      moved = elementwise(Opcode::minimum, {moved, moved.like(own_.high)});
    assign(weight, moved);
    if (!is_neuron_rms(settings_)) assign(gathered, gathered.like(0));
  }

 private:
  /// A product of two single numbers would be a kernel of its own, and put off the rest until after
  /// the gradient is cleared. Hence the brackets.
  Expr descent(const Step& step, Expr gathered, Expr weight) {
    if (parameter_.momentum)
      return *parameter_.momentum * (array(ports::kStatisticScale, 1) * gathered);
    const Expr heading = direction(step, gathered, weight);
    if (!own_.learning_rate) return array(ports::kRate, 1) * heading;
    return *own_.learning_rate * (array(ports::kRateScale, 1) * heading);
  }

  Expr direction(const Step& step, Expr gathered, Expr weight) {
    Expr g = array(ports::kGradientScale, 1) * gathered;
    if (settings_.gradient_leak > 0) g = advance(Moment::leaky_sum, settings_.gradient_leak, g);
    const bool decouples = decouples_decay(settings_);
    g = g + (decouples ? 0 : own_.weight_decay) * weight;

    Expr change = g;
    if (is_adam(settings_)) {
      const Expr mean = advance(Moment::mean, settings_.beta1, (1 - settings_.beta1) * g);
      change = array(ports::kMeanCorrection, 1) * mean / deviation(g * g);
    } else if (is_neuron_rms(settings_)) {
      change = g / neuron_deviations(g * g, product_by(step, parameter_));
    } else if (settings_.momentum > 0) {
      change = advance(Moment::mean, settings_.momentum, g);
    }
    return change + (decouples ? own_.weight_decay : 0) * weight;
  }

  Expr array(const std::string& name, std::int64_t width) {
    return port(block_.graph, name, Rate::shared, width);
  }

  Expr assign(Expr target, Expr value) {
    block_.outputs.push_back({target->name, value.id});
    return value;
  }

  Expr advance(Moment kind, double decay, Expr term) {
    const Expr moment = array(ports::moment(kind, parameter_.path), term->width);
    return assign(moment, decay * moment + term);
  }

  /// The root of a running mean of `squares`, and epsilon.
  Expr deviation(Expr squares) {
    const Expr mean = advance(Moment::square, settings_.beta2, (1 - settings_.beta2) * squares);
    return settings_.epsilon +
           array(ports::kDeviationCorrection, 1) * elementwise(Opcode::sqrt, {mean});
  }

  /// The weights into one output of `site` share a deviation.
  Expr neuron_deviations(Expr squares, const Node* site) {
    if (site == nullptr) return deviation(squares);
    const std::int64_t inputs = site->inner;
    const std::int64_t outputs =
        site->connection ? site->connection.outputs() : squares->width / inputs;
    const double per_input = static_cast<double>(outputs) / squares->width;
    if (!site->connection) {
      const Strided columns{{inputs, outputs}, {0, 1}};
      return view(deviation(per_input * fold(Opcode::add, squares, columns, outputs)), columns);
    }
    const Expr ones = literal(block_.graph, 1, inputs);
    const Expr sums = product(ones, squares, inputs, site->connection);
    return outer(ones, deviation(per_input * sums), sums);
  }

  BlockGraph& block_;
  const StepParameter& parameter_;
  const Optimizer& settings_;
  OwnSettings own_;
};

}  // namespace

BlockGraph norm_graph(std::span<const StepParameter> parameters, double scale) {
  BlockGraph block;
  Expr sum = literal(block.graph, 0, 1);
  for (const StepParameter& parameter : parameters) {
    Expr g = scale * gradient_of(block.graph, parameter);
    if (parameter.momentum) g = zero_where_finite(g);
    sum = sum + fold(Opcode::add, g * g, {{g->width}, {0}}, 1);
  }
  block.outputs.push_back({ports::kSquaredNorm, sum.id});
  return block;
}

BlockGraph update_graph(const Step& step, std::span<const StepParameter> parameters,
                        const Optimizer& settings) {
  BlockGraph block;
  for (const StepParameter& parameter : parameters)
    ParameterUpdate(block, parameter, settings).add(step);
  return block;
}

}  // namespace spiketrace
