// The array functions that take a Connectivity.

#include <cmath>

#include "base/fail.h"
#include "graph/trace.h"
#include "spiketrace/graph/array.h"
#include "spiketrace/graph/sparse.h"

namespace spiketrace {
namespace {

void require_operands(const Value& x, const Connectivity& matrix) {
  const Dims shape = matrix.shape();
  if (x.dims().empty() || x.dims().back() != shape[0] || shape[1] == 0) {
    fail("matmul: {} @ {} does not fit; matrices are [inputs, outputs], with at least one output",
         x.shape().str(), to_string(shape));
  }
}

Value connected(const Value& x, const Connection& connection, Expr weights, bool batched) {
  Tracer& tracer = Tracer::active();
  Dims dims = x.dims();
  dims.back() = connection.outputs();
  return tracer.wrap(
      product(tracer.guarded(tracer.unwrap(x), 0), weights, connection.inputs(), connection), dims,
      batched);
}

Value with_fixed_weights(const Value& x, const Connection& connection) {
  if (!std::isfinite(connection.base))
    fail("matmul: the shared weight is {}; make it finite", connection.base);
  return connected(x, connection, literal(Tracer::active().graph(), 1, 1), x.batched());
}

Value with_own_weights(const Value& x, const Connectivity& matrix, const Value& weights) {
  Expr values = Tracer::active().unwrap(weights);
  if (values->op == Op::expand) values = values.operand(0);
  Connection connection = matrix.connection().fixed(1);
  connection.weighted = true;
  if (values->rate == Rate::shared && matrix.is_dense() && !weights.batched()) {
    const Value stored =
        reshape(weights, {connection.wiring->sources(), connection.wiring->targets()});
    return matmul(x, connection.transposed ? transpose(stored, {1, 0}) : stored);
  }
  if (values->rate != Rate::shared && values->op != Op::carried && values->op != Op::plastic &&
      !values->is(Opcode::detach)) {
    fail(
        "matmul: these weights differ between samples, and such weights pass no gradient; give a "
        "state or its update, or detach them");
  }
  return connected(x, connection, values, x.batched() || weights.batched());
}

}  // namespace

Value matmul(const Operand& x, const Connectivity& matrix) {
  const Composite composite;
  require_operands(x, matrix);
  const Connection connection = matrix.connection();
  if (!connection.weighted || matrix.weights().size() == 0)
    return with_fixed_weights(x, connection.weighted ? connection.fixed(1) : connection);
  return with_own_weights(x, matrix, constant(matrix.weights()));
}

Value matmul(const Operand& x, const Connectivity& matrix, const Operand& weights) {
  const Composite composite;
  require_operands(x, matrix);
  const Connection connection = matrix.connection();
  const std::int64_t count = element_count(weights.dims());
  if (!matrix.is_generated() && count == connection.wiring->stored())
    return with_own_weights(x, matrix, weights);

  const std::vector<Connection> parts = parts_by_number(connection);
  if (count != std::ssize(parts) || matrix.is_dense() || weights.batched()) {
    fail("matmul: the weights have shape {}, and this matrix takes {}", weights.shape().str(),
         to_string(matrix.weights().dims()));
  }
  const Value numbers = reshape(weights, {count});
  Value result = slice(numbers, 0, 0, 1) * with_fixed_weights(x, parts[0]);
  if (count == 2) result = result + slice(numbers, 0, 1, 2) * with_fixed_weights(x, parts[1]);
  return result;
}

Value update_on_pre(const Connectivity& matrix, const Operand& weights, const Operand& pre_spikes,
                    const Operand& post_trace, const WeightBounds& bounds) {
  if (matrix.is_generated()) require_own_weights(matrix);
  const Connection connection = matrix.connection().fixed(1);
  if (element_count(weights.dims()) != connection.wiring->stored() ||
      pre_spikes.dims() != Dims{connection.inputs()} ||
      post_trace.dims() != Dims{connection.outputs()}) {
    fail(
        "plasticity got weights {}, spikes {} and a trace {}; for each sample, this matrix takes "
        "[{}], [{}] and [{}]",
        weights.shape().str(), pre_spikes.shape().str(), post_trace.shape().str(),
        connection.wiring->stored(), connection.inputs(), connection.outputs());
  }
  const auto [low, high] = checked_bounds(bounds);
  Tracer& tracer = Tracer::active();
  const Expr updated =
      rebuild({.op = Op::plastic, .connection = connection},
              {tracer.unwrap(weights), tracer.unwrap(pre_spikes), tracer.unwrap(post_trace),
               literal(tracer.graph(), low, 1), literal(tracer.graph(), high, 1)});
  return tracer.wrap(updated, weights.dims(), true);
}

Value update_on_post(const Connectivity& matrix, const Operand& weights, const Operand& pre_trace,
                     const Operand& post_spikes, const WeightBounds& bounds) {
  return update_on_pre(matrix.transposed(), weights, post_spikes, pre_trace, bounds);
}

}  // namespace spiketrace
