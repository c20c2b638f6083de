#pragma once

#include <cstdint>

#include "spiketrace/base/tensor.h"

namespace spiketrace {

/// Where each element of a row-major array of shape `dims` lies in another array.
struct Strided {
  Dims dims;
  Dims strides;
  std::int64_t offset = 0;

  static Strided row_major(const Dims& dims) { return {dims, row_major_strides(dims)}; }

  std::int64_t size() const { return element_count(dims); }
  /// The same addresses in the fewest axes, and in at least one.
  Strided merged() const;

  /// Calls `visit(index, address)` for the first element of each run along the last axis.
  template <class Visit>
  void for_each_run(Visit&& visit) const {
    std::int64_t index = 0;
    walk(0, offset, index, visit);
  }

  /// Calls `visit(index, address)` for each element. There must be at least one axis.
  template <class Visit>
  void for_each(Visit&& visit) const {
    for_each_run([&, length = dims.back(), stride = strides.back()](auto index, auto address) {
      for (std::int64_t i = 0; i < length; ++i) visit(index + i, address + i * stride);
    });
  }

  bool operator==(const Strided&) const = default;

 private:
  template <class Visit>
  void walk(std::size_t axis, std::int64_t address, std::int64_t& index, Visit& visit) const {
    if (axis + 1 == dims.size()) {
      visit(index, address);
      index += dims.back();
      return;
    }
    for (std::int64_t i = 0; i < dims[axis]; ++i) {
      walk(axis + 1, address + i * strides[axis], index, visit);
    }
  }
};

/// Whether it is sure that no two entries share an address.
bool is_one_to_one(const Strided& layout);

/// Merged. Refuses a view without a stride for each axis.
Strided layout_of(const TensorView& view);

/// Whether the elements are adjacent, and in order.
bool is_row_major(const TensorView& view);

/// Copies `source` into row-major memory of another type. Integers must be able to hold it.
void convert(const TensorView& source, DType dtype, void* destination);

}  // namespace spiketrace
