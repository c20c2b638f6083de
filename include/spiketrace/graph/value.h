#pragma once

#include <cstdint>
#include <iterator>
#include <optional>
#include <source_location>
#include <utility>

#include "spiketrace/base/tensor.h"
#include "spiketrace/shape/tracing_shape.h"

namespace spiketrace {

class Param;
class Tracer;

/// An array inside a step that is being traced. It has a shape but no numbers.
///
/// A value that depends on the input or on a state is *batched*: its axis 0 is the symbolic batch
/// size. Samples never mix, so nothing may reduce, slice or move that axis.
class Value {
 public:
  TracingShape shape() const;
  std::int64_t ndim() const { return std::ssize(dims_) + (batched() ? 1 : 0); }
  bool batched() const { return batch_.has_value(); }
  /// The sizes of every axis but the batch axis.
  const Dims& dims() const { return dims_; }

 private:
  friend class Tracer;
  Value(std::uint64_t tracer, std::int32_t node, Dims dims, std::optional<TracingInt> batch)
      : tracer_(tracer), node_(node), dims_(std::move(dims)), batch_(std::move(batch)) {}

  std::uint64_t tracer_;
  std::int32_t node_;
  Dims dims_;
  std::optional<TracingInt> batch_;
};

/// Whatever may stand in a traced expression. Converting to it notes the caller's source line.
class Operand : public Value {
 public:
  using Where = std::source_location;
  Operand(const Value& value, Where where = Where::current());
  Operand(const Param& parameter, Where where = Where::current());
  Operand(double number, Where where = Where::current());
  Operand(const TracingInt& size, Where where = Where::current());
  Operand(const TracingBool& condition, Where where = Where::current());
};

}  // namespace spiketrace
