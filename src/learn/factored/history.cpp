#include "learn/factored/history.h"

#include <algorithm>
#include <bit>

namespace spiketrace::factored {

History::History(const FactoredMatrix& matrix) : size_(matrix), next_(matrix.inputs) {
  listed_.reserve(std::max(matrix.inputs, size_.length * kMostTerms));
}

void History::list(std::int64_t row) {
  const std::int16_t next = next_[row];
  if (next == now_) return;
  const std::int64_t left_in_span = -next & (size_.span - 1);
  const bool needs_two = left_in_span > 0 && on_ring(now_ - next) > left_in_span;
  listed_.push_back({static_cast<std::uint32_t>(row), next,
                     needs_two ? on_ring(next + left_in_span) : std::int16_t{-1}});
}

void History::take(std::int64_t row) {
  list(row);
  next_[row] = now_;
}

std::span<const Missed> History::take_missed(const Word* rows) {
  listed_.clear();
  for (std::int64_t w = 0; w < words_for(std::ssize(next_)); ++w) {
    for (Word left = rows[w]; left != 0; left &= left - 1)
      take(w * kWordBits + std::countr_zero(left));
  }
  return listed_;
}

std::span<const Missed> History::take_missed(RowList rows) {
  listed_.clear();
  for (const std::uint32_t row : rows) take(row);
  return listed_;
}

std::span<const Missed> History::take_overdue() {
  // Each row is looked at twice on the way round the ring.
  const std::int64_t period = size_.length / 2;
  listed_.clear();
  for (std::int64_t row = now_ & (period - 1); row < std::ssize(next_); row += period) {
    if (on_ring(now_ - next_[row]) >= period) take(row);
  }
  return listed_;
}

std::span<const Missed> History::all_missed() {
  listed_.clear();
  for (std::int64_t row = 0; row < std::ssize(next_); ++row) list(row);
  return listed_;
}

std::span<const Missed> History::columns_to_extend(std::int64_t states) {
  listed_.clear();
  const auto extend = [&](std::int64_t entry) {
    for (std::int64_t c = 0; c < states && entry != now_; ++c)
      listed_.push_back({static_cast<std::uint32_t>(entry * rows_in_entry(states) + c), now_});
  };
  for (std::int64_t entry = 0; entry < size_.length; entry += size_.span) extend(entry);
  for (std::int64_t entry = now_; (entry & (size_.span - 1)) != 0; --entry) extend(entry);
  return listed_;
}

void History::advance(RowList updated) {
  now_ = on_ring(now_ + 1);
  for (const std::uint32_t row : updated) next_[row] = now_;
}

std::vector<double> History::save() const {
  std::vector<double> numbers(next_.begin(), next_.end());
  numbers.push_back(now_);
  return numbers;
}

bool History::restore(const std::vector<double>& numbers) {
  const auto is_on_ring = [&](double number) { return number >= 0 && number < size_.length; };
  if (numbers.size() != next_.size() + 1 || !std::ranges::all_of(numbers, is_on_ring)) return false;
  std::copy_n(numbers.begin(), next_.size(), next_.begin());
  now_ = static_cast<std::int16_t>(numbers.back());
  return true;
}

}  // namespace spiketrace::factored
