#include "backends/cpu/transposed_operand.h"

#include <array>
#include <bit>

#include "backends/cpu/panels.h"
#include "base/prefetch.h"

namespace spiketrace::cpu {
namespace {

/// With fewer rows, it is quicker to sort their events than to transpose whole squares of bits.
constexpr std::int64_t kLeastForSquares = 64;

/// Gives each event its value, where `ids` has their rows, column after column from `first_column`.
template <class T>
void take_listed_values(std::span<const EventRow<T>> rows, std::int64_t first_column,
                        std::span<const std::uint32_t> ids, T* values) {
  std::array<const T*, TransposedOperand<T>::kMaxRows> next;
  for (std::size_t r = 0; r < rows.size(); ++r) {
    next[r] = listed_from(rows[r], first_column);
    prefetch(next[r], std::ssize(ids) / std::ssize(rows) + kLine / sizeof(T));
  }
  for (const std::uint32_t r : ids) *values++ = *next[r]++;
}

}  // namespace

template <class T>
TransposedOperand<T>::TransposedOperand(Worker& worker, std::span<const EventRow<T>> rows,
                                        Slice::Range columns, std::int64_t outputs)
    : worker_(worker), rows_(std::ssize(rows)), outputs_(outputs) {
  const std::int64_t events = count_events(rows, columns);
  // A column or two have nobody to share g with, and the event kernel keeps more sums in flight.
  is_dense_ = columns.count > 2 && is_dense_enough(events, std::ssize(rows), columns.count);
  record_product(worker, is_dense_, std::ssize(rows), events);
  if (is_dense_) {
    dense_ = as_dense(rows, columns);
  } else if (std::ssize(rows) < kLeastForSquares) {
    list_few_events(rows, columns);
  } else {
    list_events(rows, columns, events);
  }
}

template <class T>
DenseRows<T> TransposedOperand<T>::as_dense(std::span<const EventRow<T>> rows,
                                            Slice::Range columns) const {
  if (rows[0].values != nullptr && !rows[0].is_listed) {
    const std::int64_t stride = rows[1].values - rows[0].values;
    const auto is_uneven = [&](const auto& row, const auto& next) {
      return next.values - row.values != stride;
    };
    if (std::ranges::adjacent_find(rows, is_uneven) == rows.end())
      return {rows[0].values + columns.first, rows_, 1, stride};
  }
  return {copy_dense(worker_, rows, columns), rows_, 1, columns.count};
}

/// Each column has room for every row, so one pass sorts the events.
template <class T>
void TransposedOperand<T>::list_few_events(std::span<const EventRow<T>> rows,
                                           Slice::Range columns) {
  // An odd number of cache lines spreads the lists over the cache's sets.
  constexpr std::int64_t kPerLine = kLine / sizeof(std::uint32_t);
  const std::int64_t room = (divide_up(std::ssize(rows), kPerLine) | 1) * kPerLine;
  auto* const begin = worker_.bounds.reserve<std::uint32_t>(2 * columns.count);
  auto* const end = begin + columns.count;
  auto* const ids = worker_.ids.reserve<std::uint32_t>(columns.count * room);
  T* const values =
      rows[0].values == nullptr ? nullptr : worker_.values.reserve<T>(columns.count * room);
  for (std::int64_t i = 0; i < columns.count; ++i)
    begin[i] = end[i] = static_cast<std::uint32_t>(i * room);
  for (std::uint32_t r = 0; r < rows.size(); ++r) {
    const T* listed = rows[r].is_listed ? listed_from(rows[r], columns.first) : nullptr;
    for (std::int64_t w = 0; w < words_for(columns.count); ++w) {
      for (Word word = rows[r].bits[columns.first / kWordBits + w]; word != 0; word &= word - 1) {
        const std::int64_t i = w * kWordBits + std::countr_zero(word);
        const std::uint32_t at = end[i]++;
        ids[at] = r;
        if (values != nullptr) values[at] = listed ? *listed++ : rows[r].values[columns.first + i];
      }
    }
  }
  lists_ = {begin, end, ids, values};
}

template <class T>
void TransposedOperand<T>::list_events(std::span<const EventRow<T>> rows, Slice::Range columns,
                                       std::int64_t events) {
  static_assert(kMaxRows == BitSquares::kCount * kWordBits);
  auto* const bounds = worker_.bounds.reserve<std::uint32_t>(columns.count + 1);
  auto* const ids = worker_.ids.reserve<std::uint32_t>(room_for_events(events));
  T* const values =
      rows[0].values == nullptr ? nullptr : worker_.values.reserve<T>(room_for_events(events));
  const std::int64_t words = words_for(std::ssize(rows));
  const double per_word = static_cast<double>(events) / columns.count / words;
  const bool is_listed = rows[0].is_listed;
  bounds[0] = 0;
  for (std::int64_t first = 0; first < columns.count; first += kWordBits) {
    BitSquares squares{};
    for (std::size_t r = 0; r < rows.size(); ++r)
      squares.words[r % kWordBits][r / kWordBits] =
          rows[r].bits[(columns.first + first) / kWordBits];
    bits_.transpose(squares);
    for (std::int64_t i = first; i < std::min(first + kWordBits, columns.count); ++i) {
      bounds[i + 1] =
          bounds[i] + bits_.compact(squares.words[i - first], words, per_word, ids + bounds[i]);
      for (std::uint32_t e = bounds[i]; values != nullptr && !is_listed && e < bounds[i + 1]; ++e)
        values[e] = rows[ids[e]].values[columns.first + i];
    }
  }
  if (is_listed) take_listed_values(rows, columns.first, {ids, bounds[columns.count]}, values);
  lists_ = {bounds, bounds + 1, ids, values};
}

template <class T>
Panels<T> TransposedOperand<T>::copy_to_panels(const auto& g) const {
  const PanelLayout<T> layout(rows_, outputs_);
  T* const copy = worker_.panels.reserve<T>(layout.size());
  for (std::int64_t r = 0; r < rows_; ++r) layout.set_row(copy, r, g[r]);
  return layout.at(copy);
}

template <class T>
void TransposedOperand<T>::multiply(Rows<const T> g, const ProductRows<T>& out) const {
  if (g.stride * std::int64_t{sizeof(T)} > reals_.plain_row_bytes)
    return multiply(copy_to_panels(g), out);
  // Events take the rows in an order that the processor cannot foresee.
  for (std::int64_t r = 0; r < rows_; ++r) prefetch(g[r], outputs_);
  multiply(Panels<T>{g.data, outputs_, g.stride}, out);
}

template <class T>
void TransposedOperand<T>::multiply(std::span<const T* const> g, const ProductRows<T>& out) const {
  const std::int64_t stride = g.size() > 1 ? g[1] - g[0] : 0;
  const auto is_uneven = [&](const T* row, const T* next) { return next - row != stride; };
  if (std::ranges::adjacent_find(g, is_uneven) == g.end())
    return multiply(Rows<const T>{g[0], stride}, out);
  multiply(copy_to_panels(g), out);
}

template <class T>
void TransposedOperand<T>::multiply(const Panels<T>& g, const ProductRows<T>& out) const {
  is_dense_ ? reals_.dense_product(dense_, g, out) : reals_.event_product(lists_, g, out);
}

template class TransposedOperand<float>;
template class TransposedOperand<double>;

}  // namespace spiketrace::cpu
