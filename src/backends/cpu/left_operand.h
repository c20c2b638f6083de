#pragma once

#include <span>

#include "backends/cpu/worker.h"
#include "events/kernels/kernels.h"

namespace spiketrace::cpu {

/// One row of a product's left operand. It has no defaults, so that an array of them is free.
template <class T>
struct EventRow {
  const Word* bits;
  /// Null where all are 1.
  const T* values;
};

/// Some rows of x, or their transpose, in whichever form multiplies faster: lists of events, or
/// dense. It lives in the worker's memory, so a worker has one at a time.
template <class T>
class LeftOperand {
 public:
  /// The most rows that it takes.
  static constexpr std::int64_t kMaxRows = 512;

  /// `rows` are evenly spaced, and have `columns` entries.
  void assign(Worker& worker, std::span<const EventRow<T>> rows, std::int64_t columns);
  /// The transpose of a range of columns, which begins at a whole word.
  void assign_transposed(Worker& worker, std::span<const EventRow<T>> rows, Slice::Range columns);

  /// Multiplies `out.rows` of its rows, from `first` on.
  void multiply(std::int64_t first, const Panels<T>& matrix, const ProductRows<T>& out) const;

 private:
  /// Counts the events, and makes the operand dense if they are too many.
  std::int64_t choose_form(Worker& worker, std::span<const EventRow<T>> rows, Slice::Range columns);
  T* copy_dense(Worker& worker, std::span<const EventRow<T>> rows, Slice::Range columns) const;

  const BitKernels& bits_ = bit_kernels();
  const RealKernels<T>& reals_ = real_kernels<T>();
  bool is_dense_ = false;
  double per_word_ = 0;
  EventRows<T> events_;
  DenseRows<T> dense_;
};

}  // namespace spiketrace::cpu
