#include "graph/broadcast.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "graph/trace.h"
#include "graph/weight_rewrites.h"

namespace spiketrace {
namespace {

/// The shape that the operands broadcast to, if they do at all.
ValueShape widest_shape(const std::vector<Value>& operands) {
  ValueShape shape;
  std::int64_t ndim = 0;
  for (const Value& x : operands) {
    shape.batched = shape.batched || x.batched();
    ndim = std::max(ndim, x.ndim());
  }
  shape.dims.assign(ndim - (shape.batched ? 1 : 0), 1);
  for (const Value& x : operands) {
    auto size = shape.dims.rbegin();
    for (auto own = x.dims().rbegin(); own != x.dims().rend() && size != shape.dims.rend(); ++own) {
      *size = std::max(*size, *own);
      ++size;
    }
  }
  return shape;
}

/// Keeps the operation's slopes finite where a branch is not taken. Every slope is finite at 1.
void guard_operands(const Tracer& tracer, Opcode opcode, std::vector<Expr>& operands) {
  const auto is_number = [](Expr x) { return x->op == Op::literal && is_surely_finite(x); };
  if (has_bounded_slope(opcode)) return;
  if (opcode == Opcode::multiply && std::ranges::any_of(operands, is_number)) return;
  Rate rate = Rate::shared;
  for (const Expr x : operands) rate = std::max(rate, x->rate);
  for (Expr& x : operands) {
    const bool is_safe = is_costly(opcode) ? is_number(x) : is_surely_finite(x);
    if (!is_safe) x = tracer.guarded(expand(x, rate), 1);
  }
}

}  // namespace

std::optional<Strided> broadcast_layout(const Dims& from, const Dims& to) {
  if (from.size() > to.size()) return std::nullopt;
  Strided layout{to, row_major_strides(from)};
  const std::size_t added = to.size() - from.size();
  layout.strides.insert(layout.strides.begin(), added, 0);
  for (std::size_t axis = added; axis < to.size(); ++axis) {
    if (from[axis - added] == to[axis]) continue;
    if (from[axis - added] != 1) return std::nullopt;
    layout.strides[axis] = 0;
  }
  return layout;
}

std::optional<Expr> broadcast_onto(const Value& value, const ValueShape& shape) {
  const Expr x = Tracer::active().unwrap(value);
  Dims from = value.dims();
  if (value.batched() && (!shape.batched || value.ndim() != shape.ndim())) return std::nullopt;
  if (!value.batched() && shape.batched && value.ndim() == shape.ndim() && from[0] == 1) {
    from.erase(from.begin());
  }
  const std::optional<Strided> layout = broadcast_layout(from, shape.dims);
  if (!layout) return std::nullopt;
  return view_through_products(x, *layout);
}

Value apply(std::string_view name, Opcode opcode, const std::vector<Value>& operands) {
  Tracer& tracer = Tracer::active();
  const ValueShape shape = widest_shape(operands);
  std::vector<Expr> fitted;
  for (const Value& operand : operands) {
    const std::optional<Expr> x = broadcast_onto(operand, shape);
    if (!x) {
      std::vector<std::string> shapes(operands.size());
      std::ranges::transform(operands, shapes.begin(), [](auto& v) { return v.shape().str(); });
      fail(
          "{}: the shapes {} do not broadcast. Counting from the right, sizes must be equal or 1, "
          "and batch axes must line up",
          name, join(shapes, " and "));
    }
    fitted.push_back(*x);
  }
  if (tracer.guard) guard_operands(tracer, opcode, fitted);
  return tracer.wrap(elementwise(opcode, fitted), shape.dims, shape.batched);
}

}  // namespace spiketrace
