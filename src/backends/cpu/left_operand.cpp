#include "backends/cpu/left_operand.h"

#include "base/prefetch.h"

namespace spiketrace::cpu {
namespace {

/// A short list is over before the processor has begun to read ahead, so it is asked for early.
constexpr std::size_t kRowsAhead = 8;

/// Puts a listed row's values in their columns, with zeros between.
template <class T>
void spread(const EventRow<T>& row, Slice::Range columns, T* to) {
  std::fill_n(to, columns.count, 0);
  const T* value = listed_from(row, columns.first);
  for (std::int64_t w = 0; w < words_for(columns.count); ++w) {
    for (Word word = row.bits[columns.first / kWordBits + w]; word != 0; word &= word - 1)
      to[w * kWordBits + std::countr_zero(word)] = *value++;
  }
}

}  // namespace

bool is_dense_enough(std::int64_t events, std::int64_t rows, std::int64_t columns) {
  // An event must load its weights, where dense rows share theirs.
  constexpr double kDenseAbove = 0.35;
  // A lone row has nobody to share with, and the event kernel keeps more sums in flight.
  return rows > 2 && events > kDenseAbove * rows * columns;
}

void record_product(Worker& worker, bool is_dense, std::int64_t rows, std::int64_t events) {
  (is_dense ? worker.counters.dense_rows : worker.counters.event_rows) += rows;
  if (!is_dense) worker.counters.events += events;
}

template <class T>
std::int64_t count_events(std::span<const EventRow<T>> rows, Slice::Range columns) {
  const auto count = bit_kernels().count;
  const std::int64_t words = words_for(columns.count);
  // Whole rows that are adjacent, as those of a block are, need one call.
  const bool are_adjacent =
      std::ranges::adjacent_find(rows, [&](const auto& row, const auto& next) {
        return next.bits != row.bits + words;
      }) == rows.end();
  if (are_adjacent)
    return count(rows[0].bits + columns.first / kWordBits, std::ssize(rows) * words);
  std::int64_t events = 0;
  for (const EventRow<T>& row : rows) events += count(row.bits + columns.first / kWordBits, words);
  return events;
}

template <class T>
T* copy_dense(Worker& worker, std::span<const EventRow<T>> rows, Slice::Range columns) {
  const auto unpack = real_kernels<T>().unpack;
  T* const copy = worker.values.reserve<T>(std::ssize(rows) * columns.count);
  T* to = copy;
  for (const EventRow<T>& row : rows) {
    if (row.is_listed) {
      spread(row, columns, to);
    } else if (row.values != nullptr) {
      std::copy_n(row.values + columns.first, columns.count, to);
    } else {
      unpack(row.bits + columns.first / kWordBits, columns.count, to);
    }
    to += columns.count;
  }
  return copy;
}

template <class T>
LeftOperand<T>::LeftOperand(Worker& worker, std::span<const EventRow<T>> rows,
                            std::int64_t columns) {
  const std::int64_t events = count_events(rows, {0, columns});
  is_dense_ = is_dense_enough(events, std::ssize(rows), columns);
  record_product(worker, is_dense_, std::ssize(rows), events);
  const bool weighted = rows[0].values != nullptr;
  if (is_dense_) {
    const bool is_in_place = weighted && !rows[0].is_listed;
    dense_ = is_in_place ? DenseRows<T>{rows[0].values, columns, rows[1].values - rows[0].values}
                         : DenseRows<T>{copy_dense(worker, rows, {0, columns}), columns, columns};
    return;
  }
  const std::int64_t room = room_for_events(events);
  auto* const bounds = worker.bounds.reserve<std::uint32_t>(kMaxRows + 1);
  auto* const ids = worker.ids.reserve<std::uint32_t>(room);
  T* const values = weighted ? worker.values.reserve<T>(room) : nullptr;
  const auto compact = bit_kernels().compact;
  const double per_word = static_cast<double>(events) / rows.size() / words_for(columns);
  bounds[0] = 0;
  for (std::size_t r = 0; r < rows.size(); ++r) {
    bounds[r + 1] =
        bounds[r] + compact(rows[r].bits, words_for(columns), per_word, ids + bounds[r]);
    if (rows[r].is_listed) {
      prefetch(rows[std::min(r + kRowsAhead, rows.size() - 1)].values, bounds[r + 1] - bounds[r]);
      std::copy_n(rows[r].values, bounds[r + 1] - bounds[r], values + bounds[r]);
    } else if (weighted) {
      for (std::uint32_t e = bounds[r]; e < bounds[r + 1]; ++e) values[e] = rows[r].values[ids[e]];
    }
  }
  events_ = {bounds, bounds + 1, ids, values};
}

template <class T>
void LeftOperand<T>::multiply(const Panels<T>& matrix, const ProductRows<T>& out) const {
  is_dense_ ? real_kernels<T>().dense_product(dense_, matrix, out)
            : real_kernels<T>().event_product(events_, matrix, out);
}

template std::int64_t count_events(std::span<const EventRow<float>>, Slice::Range);
template std::int64_t count_events(std::span<const EventRow<double>>, Slice::Range);
template float* copy_dense(Worker&, std::span<const EventRow<float>>, Slice::Range);
template double* copy_dense(Worker&, std::span<const EventRow<double>>, Slice::Range);
template class LeftOperand<float>;
template class LeftOperand<double>;

}  // namespace spiketrace::cpu
