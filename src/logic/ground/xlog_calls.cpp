#include "logic/ground/xlog_calls.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/fail.h"
#include "logic/syntax/xlog_types.h"

namespace spiketrace::logic::xlog {
namespace {

using clingo::Symbol;

double to_real(const Number& number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

std::string spelt(Symbol symbol) {
  std::string text;
  spell(symbol, true, text);
  return text;
}

/// Numbers by value, and then all else by its text.
int order(Symbol a, Symbol b) {
  const auto sign = [](const auto& x, const auto& y) { return x < y ? -1 : y < x ? 1 : 0; };
  const std::optional<Number> x = number_in(a), y = number_in(b);
  if (x && y) return x->index() == y->index() ? sign(*x, *y) : sign(to_real(*x), to_real(*y));
  return x || y ? (x ? -1 : 1) : sign(to_cell(a), to_cell(b));
}

__int128 wrapped(unsigned __int128 value) { return static_cast<std::int64_t>(value); }

}  // namespace

void Calls::refuse(const std::string& message) const {
  fail("{}", position_.describe("error", message));
}

Number Calls::number(Symbol symbol) const {
  const std::optional<Number> found = number_in(symbol);
  if (!found)
    refuse(fmt::format("{} is no number; declare the column that it comes from", spelt(symbol)));
  return *found;
}

Number Calls::apply(std::string_view sign, const Number& a, const Number& b) const {
  if (sign == "min" || sign == "max") return (a < b) == (sign == "min") ? a : b;
  if (a.index() != b.index() && sign != "pow")
    refuse("this mixes an integer with a real; cast one");
  if (sign == "pow" || std::holds_alternative<double>(a)) {
    const double x = to_real(a), y = to_real(b);
    const double result = sign == "+"   ? x + y
                          : sign == "-" ? x - y
                          : sign == "*" ? x * y
                          : sign == "/" ? x / y
                          : sign == "%" ? std::fmod(x, y)
                                        : std::pow(x, y);
    if (!std::isfinite(result))
      refuse(fmt::format("{} {} {} is not finite; guard it with a comparison", x, sign, y));
    return result;
  }
  const __int128 x = std::get<__int128>(a), y = std::get<__int128>(b);
  if (std::max(x, y) > std::numeric_limits<std::int64_t>::max())
    refuse(
        fmt::format("{} does not fit i64, which arithmetic uses; cast it to f64", std::max(x, y)));
  if (sign == "/" || sign == "%")
    return y == 0 ? std::numeric_limits<std::int64_t>::max() : wrapped(sign == "/" ? x / y : x % y);
  return wrapped(sign == "+" ? x + y : sign == "-" ? x - y : x * y);
}

Number Calls::converted(const Number& value, std::string_view type) const {
  const std::optional<Number> result = type.empty() ? value : as_type(value, type);
  if (!result)
    refuse(fmt::format("{} does not fit {}; use a wider type", spelt(number_symbol(value)), type));
  return *result;
}

Symbol Calls::total(std::string_view kind, const std::map<Symbol, Symbol>& values) const {
  std::vector<Symbol> sorted;
  for (const auto& [row, value] : values) sorted.push_back(value);
  std::ranges::sort(sorted, [](Symbol a, Symbol b) { return order(a, b) < 0; });
  if (kind == "min" || kind == "max") return kind == "min" ? sorted.front() : sorted.back();
  if (kind == "logsumexp") {
    const double largest = to_real(number(sorted.back()));
    double sum = 0;
    for (const Symbol value : sorted) sum += std::exp(to_real(number(value)) - largest);
    return number_symbol(largest + std::log(sum));
  }
  __int128 sum = 0;
  for (const Symbol value : sorted) sum += std::get<__int128>(converted(number(value), "u64"));
  return number_symbol(converted(sum, "u64"));
}

Symbol Calls::operator()(std::string_view name, std::span<const Symbol> arguments) {
  position_ = translation_.calls.at(clingo::number_of(arguments[0]));
  const std::span<const Symbol> given = arguments.subspan(1);
  if (name == "compare") return number_symbol(__int128{order(given[0], given[1])});
  if (name == "fit") return number_symbol(converted(number(given[0]), clingo::string_of(given[1])));
  if (name == "total") return total(clingo::string_of(given[2]), noted_.at({given[0], given[1]}));
  if (name == "note") {
    noted_[{given[0], given[1]}][given[3]] = given[2];
    rows[given[3]] = position_;
    return number_symbol(__int128{1});
  }
  if (name == "cast") {
    const std::string_view type = clingo::string_of(given[1]);
    const Number value = number(given[0]);
    const bool truncates = is_integer_type(type) && std::holds_alternative<double>(value) &&
                           std::abs(to_real(value)) < 0x1p65;
    return number_symbol(
        converted(truncates ? Number(static_cast<__int128>(to_real(value))) : value, type));
  }
  const std::string_view sign = clingo::string_of(given[0]);
  const Number first = number(given[1]),
               zero = std::holds_alternative<double>(first) ? Number(0.0) : Number(__int128{0});
  if (given.size() == 3) return number_symbol(apply(sign, first, number(given[2])));
  return number_symbol(sign == "abs" && first >= zero ? first : apply("-", zero, first));
}

}  // namespace spiketrace::logic::xlog
