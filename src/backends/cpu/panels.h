#pragma once

#include <algorithm>
#include <cstring>

#include "backends/cpu/memory.h"
#include "events/kernels/kernels.h"

namespace spiketrace::cpu {

/// A matrix stored panel after panel. A plain matrix's panel would fall on a few of the cache's
/// sets whenever its rows are a power of two apart.
template <class T>
class PanelLayout {
 public:
  static constexpr std::int64_t kColumns = Panels<T>::kColumns;

  PanelLayout(std::int64_t rows, std::int64_t columns)
      : columns_(columns),
        row_stride_(std::min(kColumns, round_up(columns, kLine / sizeof(T)))),
        panel_stride_(rows * row_stride_) {}

  std::int64_t size() const { return divide_up(columns_, kColumns) * panel_stride_; }
  Panels<T> at(const T* data) const { return {data, columns_, row_stride_, panel_stride_}; }

  void set_row(T* data, std::int64_t row, const T* values) const {
    T* to = data + row * row_stride_;
    std::int64_t column = 0;
    for (; column + kColumns <= columns_; column += kColumns, to += panel_stride_) {
      std::memcpy(to, values + column, kPanelBytes);
    }
    if (column < columns_) std::memcpy(to, values + column, (columns_ - column) * sizeof(T));
  }

 private:
  std::int64_t columns_, row_stride_, panel_stride_;
};

}  // namespace spiketrace::cpu
