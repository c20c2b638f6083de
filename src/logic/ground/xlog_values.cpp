#include "logic/ground/xlog_values.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "logic/syntax/number_types.h"

namespace spiketrace::logic::xlog {
namespace {

bool are_whole(const Number& a, const Number& b) {
  return std::holds_alternative<__int128>(a) && std::holds_alternative<__int128>(b);
}

}  // namespace

std::strong_ordering order_of(const Number& a, const Number& b) {
  if (are_whole(a, b)) return std::get<__int128>(a) <=> std::get<__int128>(b);
  // The sign of a NaN depends on the processor.
  const auto real = [](double value) { return std::isnan(value) ? std::abs(value) : value; };
  return std::strong_order(real(to_real(a)), real(to_real(b)));
}

bool differ(const Number& a, const Number& b) {
  return are_whole(a, b) ? a != b : to_real(a) != to_real(b);
}

std::strong_ordering order_of(clingo::Symbol a, clingo::Symbol b) {
  const std::optional<Number> x = number_in(a);
  const std::optional<Number> y = number_in(b);
  if (x && y) return order_of(*x, *y);
  if (x || y) return y.has_value() <=> x.has_value();
  return std::get<std::string>(to_cell(a)) <=> std::get<std::string>(to_cell(b));
}

bool differ(clingo::Symbol a, clingo::Symbol b) {
  const std::optional<Number> x = number_in(a);
  const std::optional<Number> y = number_in(b);
  return x && y ? differ(*x, *y) : a != b;
}

void sort_values(std::vector<clingo::Symbol>& values) {
  std::ranges::stable_sort(
      values, [](clingo::Symbol a, clingo::Symbol b) { return std::is_lt(order_of(a, b)); });
}

Number required_number(clingo::Symbol symbol) {
  const std::optional<Number> number = number_in(symbol);
  if (!number) fail("{} is no number; declare the column that it comes from", spelt(symbol));
  return *number;
}

Number fitted(const Number& number, std::string_view type) {
  const std::optional<Number> result = type.empty() ? number : as_type(number, type);
  if (!result) fail("{} does not fit {}; use a wider type", spelt(number_symbol(number)), type);
  return *result;
}

}  // namespace spiketrace::logic::xlog
