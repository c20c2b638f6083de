#pragma once

#include <span>

#include "backends/cpu/left_operand.h"

namespace spiketrace::cpu {

/// The transpose of some rows of x, for the sum of their outer products with as many rows of g.
/// Each of its rows lists the steps at which one input fired, so that their rows of g can be summed
/// in registers, and nothing scatters. It lives in the worker's memory, so a worker has one at a
/// time.
///
/// Where events are many it is dense instead, which gives the same bits.
template <class T>
class TransposedOperand {
 public:
  static constexpr std::int64_t kMaxRows = LeftOperand<T>::kMaxRows;
  static constexpr std::int64_t kMaxColumns = 1024;

  /// Of a range of x's columns, which begins at a whole word. g will have `outputs` columns.
  TransposedOperand(Worker& worker, std::span<const EventRow<T>> rows, Slice::Range columns,
                    std::int64_t outputs);

  /// g has a row for each of x's: evenly spaced, or wherever they lie.
  void multiply(Rows<const T> g, const ProductRows<T>& out) const;
  void multiply(std::span<const T* const> g, const ProductRows<T>& out) const;

 private:
  DenseRows<T> as_dense(std::span<const EventRow<T>> rows, Slice::Range columns) const;
  void list_few_events(std::span<const EventRow<T>> rows, Slice::Range columns);
  void list_events(std::span<const EventRow<T>> rows, Slice::Range columns, std::int64_t events);
  Panels<T> copy_to_panels(const auto& g) const;
  void multiply(const Panels<T>& g, const ProductRows<T>& out) const;

  const BitKernels& bits_ = bit_kernels();
  const RealKernels<T>& reals_ = real_kernels<T>();
  Worker& worker_;
  std::int64_t rows_, outputs_;
  bool is_dense_ = false;
  EventRows<T> lists_;
  DenseRows<T> dense_;
};

}  // namespace spiketrace::cpu
