#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "graph/expr.h"
#include "spiketrace/graph/value.h"

// NumPy's broadcasting, for shapes whose batch axis is symbolic and so matches only itself and 1.
namespace spiketrace {

struct ValueShape {
  /// Without the batch axis.
  Dims dims;
  bool batched = false;

  std::int64_t ndim() const { return std::ssize(dims) + (batched ? 1 : 0); }
};

/// How to read an array of shape `from` as one of shape `to`, if it can be.
std::optional<Strided> broadcast_layout(const Dims& from, const Dims& to);

/// `value` in this shape, if it can be.
std::optional<Expr> broadcast_onto(const Value& value, const ValueShape& shape);

/// Applies `opcode` to operands broadcast together. Errors begin with `name`.
Value apply(std::string_view name, Opcode opcode, const std::vector<Value>& operands);

}  // namespace spiketrace
