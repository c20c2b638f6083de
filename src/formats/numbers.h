#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "spiketrace/base/dtype.h"

namespace spiketrace::formats {

/// A view of numbers in the type that their file gives them, such as one column of a table.
struct Numbers {
  double operator[](std::int64_t index) const;
  /// With every digit of an integer that a double would round.
  std::string text(std::int64_t index) const;
  /// In bits, once they are read as doubles.
  int precision() const;
  /// Those from `index` on.
  Numbers from(std::int64_t index) const {
    return {type, first + index * stride, stride, count - index};
  }

  /// These fill `out` with the first of them.
  void copy_to(std::span<double> out) const;
  /// False, and `out` is of no use, unless all are whole numbers within 2^60 of 0.
  bool copy_whole_to(std::span<std::int64_t> out) const;

  DType type = DType::float64;
  const char* first = nullptr;
  /// In bytes, from one to the next.
  std::int64_t stride = 0;
  std::int64_t count = 0;
};

/// Gives a table's column from a row on: at least that one number. The views of a row's columns
/// last until another row is asked for.
using ColumnReader = std::function<Numbers(std::size_t column, std::int64_t row)>;

}  // namespace spiketrace::formats
