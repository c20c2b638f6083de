// A relation has far more cells than different values. So only those are converted and compared,
// and the rows are sorted by their ranks, a column at a time.

#include "logic/solve/query_rows.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "logic/syntax/terms.h"

namespace spiketrace::logic {
namespace {

using Indices = std::vector<std::uint32_t>;

Indices first_indices(std::size_t count) {
  Indices indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

/// Unlike `<`, it has a place for NaN.
bool is_before(const Cell& a, const Cell& b) {
  const auto* x = std::get_if<double>(&a);
  const auto* y = std::get_if<double>(&b);
  return x != nullptr && y != nullptr ? std::is_lt(std::strong_order(*x, *y)) : a < b;
}

/// A stable counting sort.
Indices sorted_by(const Indices& order, std::size_t keys, auto&& key_of) {
  Indices starts(keys + 1);
  for (const std::uint32_t row : order) ++starts[key_of(row) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Indices sorted(order.size());
  for (const std::uint32_t row : order) sorted[starts[key_of(row)]++] = row;
  return sorted;
}

}  // namespace

std::vector<std::vector<Cell>> sorted_rows(const std::vector<clingo::Symbol>& atoms,
                                           std::size_t width) {
  std::vector<Cell> values;
  Indices cells;
  cells.reserve(atoms.size() * width);
  std::unordered_map<clingo::Symbol, std::uint32_t> indices;
  for (const clingo::Symbol atom : atoms) {
    for (const clingo::Symbol argument : clingo::arguments_of(atom).last(width)) {
      const auto [entry, is_new] = indices.try_emplace(argument, values.size());
      if (is_new) values.push_back(to_cell(argument));
      cells.push_back(entry->second);
    }
  }
  indices = {};

  Indices by_value = first_indices(values.size());
  std::ranges::sort(by_value, is_before, [&](std::uint32_t k) -> const Cell& { return values[k]; });
  Indices ranks(values.size());
  for (std::uint32_t rank = 0; const std::uint32_t k : by_value) ranks[k] = rank++;
  Indices order = first_indices(atoms.size());
  for (std::size_t column = width; column-- > 0;) {
    order = sorted_by(order, ranks.size(),
                      [&](std::uint32_t row) { return ranks[cells[row * width + column]]; });
  }

  std::vector<std::vector<Cell>> rows(order.size());
  for (std::size_t k = 0; k < order.size(); ++k) {
    rows[k].reserve(width);
    for (const std::uint32_t cell : std::span(cells).subspan(order[k] * width, width))
      rows[k].push_back(values[cell]);
  }
  return rows;
}

}  // namespace spiketrace::logic
