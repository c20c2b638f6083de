#include "backends/cpu/left_operand.h"

#include <bit>

namespace spiketrace::cpu {
namespace {

/// An event must load its weights, where dense rows share theirs. Above this share of non-zeros,
/// the dense path is faster.
constexpr double kDenseAbove = 0.35;

}  // namespace

template <class T>
std::int64_t LeftOperand<T>::choose_form(Worker& worker, std::span<const EventRow<T>> rows,
                                         Slice::Range columns) {
  std::int64_t events = 0;
  for (const EventRow<T>& row : rows) {
    events += bits_.count(row.bits + columns.first / kWordBits, words_for(columns.count));
  }
  per_word_ = static_cast<double>(events) / rows.size() / words_for(columns.count);
  // A lone row has nobody to share with, and the event kernel keeps more sums in flight.
  is_dense_ = rows.size() > 2 && events > kDenseAbove * rows.size() * columns.count;
  (is_dense_ ? worker.counters.dense_rows : worker.counters.event_rows) += std::ssize(rows);
  if (!is_dense_) worker.counters.events += events;
  return events;
}

template <class T>
T* LeftOperand<T>::copy_dense(Worker& worker, std::span<const EventRow<T>> rows,
                              Slice::Range columns) const {
  T* const copy = worker.values.reserve<T>(std::ssize(rows) * columns.count);
  T* to = copy;
  for (const EventRow<T>& row : rows) {
    if (row.values != nullptr) {
      std::copy_n(row.values + columns.first, columns.count, to);
    } else {
      reals_.unpack(row.bits + columns.first / kWordBits, columns.count, to);
    }
    to += columns.count;
  }
  return copy;
}

template <class T>
void LeftOperand<T>::assign(Worker& worker, std::span<const EventRow<T>> rows,
                            std::int64_t columns) {
  const std::int64_t events = choose_form(worker, rows, {0, columns});
  const bool weighted = rows[0].values != nullptr;
  if (is_dense_) {
    dense_ = weighted ? DenseRows<T>{rows[0].values, columns, rows[1].values - rows[0].values}
                      : DenseRows<T>{copy_dense(worker, rows, {0, columns}), columns, columns};
    return;
  }
  // Powers of two, so that the room stops growing after the first few steps.
  const auto room = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(events + kCompactSlack));
  auto* const bounds = worker.bounds.reserve<std::uint32_t>(kMaxRows + 1);
  auto* const ids = worker.ids.reserve<std::uint32_t>(room);
  T* const values = weighted ? worker.values.reserve<T>(room) : nullptr;
  bounds[0] = 0;
  for (std::size_t r = 0; r < rows.size(); ++r) {
    bounds[r + 1] =
        bounds[r] + bits_.compact(rows[r].bits, words_for(columns), per_word_, ids + bounds[r]);
    for (std::uint32_t e = bounds[r]; weighted && e < bounds[r + 1]; ++e)
      values[e] = rows[r].values[ids[e]];
  }
  events_ = {bounds, bounds + 1, ids, values};
}

template <class T>
void LeftOperand<T>::assign_transposed(Worker& worker, std::span<const EventRow<T>> rows,
                                       Slice::Range columns) {
  choose_form(worker, rows, columns);
  if (is_dense_) {
    dense_ = {copy_dense(worker, rows, columns), std::ssize(rows), 1, columns.count};
    return;
  }
  // Each column has room for every row, so one pass sorts the events. An odd number of cache lines
  // spreads the lists over the cache's sets.
  constexpr std::int64_t kPerLine = kLine / sizeof(std::uint32_t);
  const std::int64_t room = (divide_up(std::ssize(rows), kPerLine) | 1) * kPerLine;
  auto* const begin = worker.bounds.reserve<std::uint32_t>(3 * columns.count + kCompactSlack);
  auto* const end = begin + columns.count;
  auto* const active = end + columns.count;
  auto* const ids = worker.ids.reserve<std::uint32_t>(columns.count * room);
  T* const values =
      rows[0].values == nullptr ? nullptr : worker.values.reserve<T>(columns.count * room);
  for (std::int64_t i = 0; i < columns.count; ++i)
    begin[i] = end[i] = static_cast<std::uint32_t>(i * room);
  for (std::uint32_t r = 0; r < rows.size(); ++r) {
    const std::int64_t count = bits_.compact(rows[r].bits + columns.first / kWordBits,
                                             words_for(columns.count), per_word_, active);
    for (std::int64_t k = 0; k < count; ++k) {
      const std::uint32_t at = end[active[k]]++;
      ids[at] = r;
      if (values != nullptr) values[at] = rows[r].values[columns.first + active[k]];
    }
  }
  events_ = {begin, end, ids, values};
}

template <class T>
void LeftOperand<T>::multiply(std::int64_t first, const Panels<T>& matrix,
                              const ProductRows<T>& out) const {
  if (is_dense_) {
    DenseRows<T> rows = dense_;
    rows.data += first * rows.row_stride;
    reals_.dense_product(rows, matrix, out);
  } else {
    reals_.event_product({events_.begin + first, events_.end + first, events_.ids, events_.values},
                         matrix, out);
  }
}

template class LeftOperand<float>;
template class LeftOperand<double>;

}  // namespace spiketrace::cpu
