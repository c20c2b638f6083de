#pragma once

#include <bit>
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
  /// As in Events.
  bool is_listed;
};

/// A listed row's values from a column on, which begins a word.
template <class T>
const T* listed_from(const EventRow<T>& row, std::int64_t column) {
  return row.values + bit_kernels().count(row.bits, column / kWordBits);
}

/// Of a range of columns, which begins at a whole word.
template <class T>
std::int64_t count_events(std::span<const EventRow<T>> rows, Slice::Range columns);
/// Copies a range of columns into the worker's memory, row after row.
template <class T>
T* copy_dense(Worker& worker, std::span<const EventRow<T>> rows, Slice::Range columns);

/// The entries that a list of so many events needs. It is a power of two, so that a worker's memory
/// stops growing after the first few steps.
inline std::int64_t room_for_events(std::int64_t events) {
  return static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(events + kCompactSlack));
}

/// Whether dense arithmetic beats so many events.
bool is_dense_enough(std::int64_t events, std::int64_t rows, std::int64_t columns);
void record_product(Worker& worker, bool is_dense, std::int64_t rows, std::int64_t events);

/// Some rows of x, in whichever form multiplies faster: lists of events, or dense. It lives in the
/// worker's memory, so a worker has one at a time.
template <class T>
class LeftOperand {
 public:
  /// The most rows that it takes.
  static constexpr std::int64_t kMaxRows = 512;

  /// `rows` are evenly spaced, and have `columns` entries.
  LeftOperand(Worker& worker, std::span<const EventRow<T>> rows, std::int64_t columns);

  void multiply(const Panels<T>& matrix, const ProductRows<T>& out) const;

 private:
  bool is_dense_ = false;
  EventRows<T> events_;
  DenseRows<T> dense_;
};

}  // namespace spiketrace::cpu
