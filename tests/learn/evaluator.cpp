#include "learn/evaluator.h"

#include <array>
#include <cmath>
#include <stdexcept>

#include "events/visit.h"

namespace spiketrace::test {
namespace {

/// The partial derivatives of y = opcode(a, b, c).
std::array<double, 3> slopes(Opcode opcode, double a, double b, double y) {
  switch (opcode) {
    case Opcode::copy: return {1};
    case Opcode::negate: return {-1};
    case Opcode::abs: return {a == 0 ? 0 : std::copysign(1.0, a)};
    case Opcode::square: return {2 * a};
    case Opcode::sqrt: return {0.5 / y};
    case Opcode::exp:
    case Opcode::expm1: return {std::exp(a)};
    case Opcode::log: return {1 / a};
    case Opcode::log1p: return {1 / (1 + a)};
    case Opcode::tanh: return {1 / std::pow(std::cosh(a), 2)};
    case Opcode::erf: return {2 / std::sqrt(std::acos(-1.0)) * std::exp(-a * a)};
    case Opcode::sigmoid: return {0.25 / std::pow(std::cosh(a / 2), 2)};
    case Opcode::sin: return {std::cos(a)};
    case Opcode::cos: return {-std::sin(a)};
    case Opcode::add: return {1, 1};
    case Opcode::subtract: return {1, -1};
    case Opcode::multiply: return {b, a};
    case Opcode::divide: return {1 / b, -a / (b * b)};
    case Opcode::fmod: return {1, -std::round((a - y) / b)};
    case Opcode::minimum:
    case Opcode::maximum: return {y == b ? 0.0 : 1.0, y == b ? 1.0 : 0.0};
    case Opcode::power: return {b * std::pow(a, b - 1), a > 0 ? y * std::log(a) : 0};
    case Opcode::spike: return {b};
    case Opcode::select: return {0, a != 0 ? 1.0 : 0.0, a != 0 ? 0.0 : 1.0};
    case Opcode::detach:
    case Opcode::floor:
    case Opcode::greater:
    case Opcode::greater_equal:
    case Opcode::equal:
    case Opcode::not_equal: return {};
    case Opcode::multiply_add:
    case Opcode::subtract_product: break;  // No step holds these.
  }
  throw std::logic_error("the evaluator lacks the slopes of " + std::string(to_string(opcode)));
}

Row gather(const Row& x, const Node& node) {
  Row out(node.width);
  node.layout.for_each([&](auto index, auto address) { out[index] = x[address]; });
  return out;
}

Row add_up(const Row& x, const Node& node) {
  Row out(node.width);
  node.layout.for_each([&](auto index, auto address) { out[address] += x[index]; });
  return out;
}

Row to_dense(const Row& weights, const Connection& connection) {
  Row matrix(connection.inputs() * connection.outputs());
  for (std::int64_t i = 0; i < connection.wiring->sources(); ++i) {
    const auto add = [&](std::int64_t j, double weight) {
      matrix[connection.transposed ? j * connection.outputs() + i : i * connection.outputs() + j] +=
          weight;
    };
    // With no weights, the operand is the literal 1, whose tangent is 0.
    if (connection.wiring->generator()) {
      RowGenerator(connection).for_each<double>(i, [&](auto j, double weight) {
        add(j, weights[0] * weight);
      });
    } else {
      for_each_stored(connection.wiring->by_source(), i, [&](auto j, auto slot) {
        add(j, connection.weighted ? weights[slot] : weights[0] * connection.base);
      });
    }
  }
  return matrix;
}

}  // namespace

Row multiply_matrix(const Row& x, const Row& weights, const Node& product) {
  const Row matrix = product.connection ? to_dense(weights, product.connection) : weights;
  const std::int64_t inner = product.inner;
  const std::size_t columns = matrix.size() / inner;
  Row out(x.size() / inner * columns);
  for (std::size_t i = 0; i < x.size(); ++i) {
    for (std::size_t j = 0; x[i] != 0 && j < columns; ++j) {
      out[i / inner * columns + j] += x[i] * matrix[i % inner * columns + j];
    }
  }
  return out;
}

Evaluator::Evaluator(const Graph& graph, const std::vector<bool>& needed, const RowsByNode& leaves)
    : graph_(graph), needed_(needed), values_(graph.size()) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (needed[id]) values_[id] = leaves.contains(id) ? leaves.at(id) : compute(graph[id]);
  }
}

Row Evaluator::compute(const Node& node) const {
  const auto x = [&](std::size_t k) -> const Row& {
    return values_[node.operands[std::min(k, node.operands.size() - 1)]];
  };
  Row out(node.width);
  switch (node.op) {
    case Op::literal: return out + node.number;
    case Op::constant: return {graph_.constants()[node.index].values<double>().data(), out.size()};
    case Op::expand: return x(0);
    case Op::view: return gather(x(0), node);
    case Op::product: return multiply_matrix(x(0), x(1), node);
    case Op::fold:
      if (node.opcode == Opcode::add) return add_up(x(0), node);
      out = -INFINITY;
      node.layout.for_each([&](auto index, auto to) { out[to] = std::max(out[to], x(0)[index]); });
      return out;
    case Op::elementwise:
      for (std::size_t i = 0; i < out.size(); ++i)
        out[i] = evaluate(node.opcode, x(0)[i], x(1)[i], x(2)[i]);
      return out;
    default: throw std::logic_error("a step holds an operation that the evaluator lacks");
  }
}

Row Evaluator::differentiate(NodeId id, const std::vector<Row>& tangents,
                             const RowsByNode& matrices) const {
  const Node& node = graph_[id];
  const Row& a = values_[node.operands.front()];
  const Row& b = values_[node.operands[node.operands.size() > 1 ? 1 : 0]];
  const Row& da = tangents[node.operands[0]];
  if (node.op == Op::expand) return da;
  if (node.op == Op::view) return gather(da, node);
  if (node.op == Op::product) {
    return multiply_matrix(da, matrices.contains(id) ? matrices.at(id) : b, node) +
           multiply_matrix(a, tangents[node.operands[1]], node);
  }
  if (node.op == Op::fold && node.opcode == Opcode::add) return add_up(da, node);
  if (node.op == Op::fold) {
    Row wins(a.size());
    node.layout.for_each([&](auto index, auto to) { wins[index] = a[index] == values_[id][to]; });
    return add_up(wins * da, node) / add_up(wins, node);
  }
  Row out(node.width);
  for (std::size_t i = 0; i < out.size(); ++i) {
    const std::array<double, 3> slope = slopes(node.opcode, a[i], b[i], values_[id][i]);
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      const double change = tangents[node.operands[k]][i];
      if (change != 0 && slope[k] != 0) out[i] += slope[k] * change;
    }
  }
  return out;
}

std::vector<Row> Evaluator::tangents(const RowsByNode& given, bool neuronwise,
                                     const RowsByNode& matrices) const {
  std::vector<Row> result(values_.size());
  std::vector<bool> moves(values_.size());
  for (NodeId id = 0; id < graph_.size(); ++id) {
    const Node& node = graph_[id];
    if (given.contains(id)) {
      result[id] = given.at(id);
      moves[id] = true;
    } else if (needed_[id]) {
      for (const NodeId operand : node.operands) moves[id] = moves[id] || moves[operand];
      moves[id] = moves[id] && (!neuronwise || node.op == Op::elementwise);
      result[id] = moves[id] ? differentiate(id, result, matrices) : Row(node.width);
    }
  }
  return result;
}

}  // namespace spiketrace::test
