#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "spiketrace/base/tensor.h"
#include "spiketrace/shape/conditions.h"
#include "spiketrace/shape/tracing_bool.h"
#include "spiketrace/shape/tracing_int.h"

namespace spiketrace {

/// The sizes of an array, any of which may be symbolic: `{"batch", 700}`. Negative numbers are
/// allowed, for the -1 of reshape.
class TracingShape {
 public:
  TracingShape() = default;
  TracingShape(std::vector<TracingInt> dims) : dims_(std::move(dims)) {}
  TracingShape(std::initializer_list<TracingInt> dims) : dims_(dims) {}

  /// `dims`, with the axes in `dynamic` replaced: `from_existing_shape({8, 700}, {{0, "batch"}})`.
  static TracingShape from_existing_shape(const Dims& dims,
                                          const std::map<std::int64_t, TracingInt>& dynamic = {});

  std::size_t size() const { return dims_.size(); }
  bool empty() const { return dims_.empty(); }
  /// A negative axis counts from the end. Throws ValueError when out of range.
  const TracingInt& operator[](std::int64_t axis) const;
  auto begin() const { return dims_.begin(); }
  auto end() const { return dims_.end(); }
  const std::vector<TracingInt>& dims() const { return dims_; }
  /// Such as "[batch, 700]".
  std::string str() const;

  bool is_concrete() const;
  /// The number of elements. Throws ValueError unless concrete.
  std::int64_t numel() const;
  /// The number of elements, symbolic or not.
  TracingInt product() const;
  /// Throws ValueError unless concrete.
  Dims to_dims() const;
  Dims evaluate(const Bindings& sizes) const;

  /// Whether all sizes have the same normal form. Identical shapes hash alike.
  bool is_identical(const TracingShape& other) const;
  std::size_t hash() const;

  TracingBool operator==(const TracingShape& other) const;
  TracingBool operator!=(const TracingShape& other) const { return !(*this == other); }

 private:
  std::vector<TracingInt> dims_;
};

}  // namespace spiketrace

template <>
struct std::hash<spiketrace::TracingShape> {
  std::size_t operator()(const spiketrace::TracingShape& value) const { return value.hash(); }
};
