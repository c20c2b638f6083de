#include "logic/ground/xlog_calls.h"

#include <algorithm>
#include <cmath>
#include <compare>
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

/// xlog orders reals totally, so that -0.0 is below 0.0, although the two are equal.
std::strong_ordering order_of_numbers(const Number& a, const Number& b) {
  if (std::holds_alternative<double>(a) || std::holds_alternative<double>(b))
    return std::strong_order(to_real(a), to_real(b));
  return std::get<__int128>(a) <=> std::get<__int128>(b);
}

/// Numbers by value, and then all else by its text.
int order(Symbol a, Symbol b) {
  const auto sign = [](auto ordering) {
    return std::is_lt(ordering) ? -1 : std::is_gt(ordering) ? 1 : 0;
  };
  const std::optional<Number> x = number_in(a), y = number_in(b);
  if (x && y) return sign(order_of_numbers(*x, *y));
  return x || y ? (x ? -1 : 1) : sign(to_cell(a) <=> to_cell(b));
}

bool differ(Symbol a, Symbol b) {
  const auto is_zero = [](Symbol symbol) { return to_real(number_in(symbol).value_or(1.0)) == 0; };
  return order(a, b) != 0 && !(is_zero(a) && is_zero(b));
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
  if (sign == "min" || sign == "max") {
    const bool is_mixed = a.index() != b.index();
    const auto is_below = [&](const Number& x, const Number& y) {
      return is_mixed ? to_real(x) < to_real(y) : x < y;
    };
    return (sign == "min" ? is_below(a, b) : is_below(b, a)) ? a : b;
  }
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
      refuse(
          fmt::format("{} {} {} is not finite, and infinity and NaN are not supported; keep such "
                      "rows out with a rule of their own",
                      x, sign, y));
    return result;
  }
  const __int128 x = std::get<__int128>(a), y = std::get<__int128>(b);
  if (std::max(x, y) > std::numeric_limits<std::int64_t>::max())
    refuse(
        fmt::format("{} does not fit i64, and arithmetic in u64 is not supported; cast it to f64 "
                    "if 53 bits are enough",
                    std::max(x, y)));
  if (sign == "/") return y == 0 ? std::numeric_limits<std::int64_t>::max() : wrapped(x / y);
  if (sign == "%") return y == 0 ? 0 : x % y;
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
  if (name == "differ") return number_symbol(__int128{differ(given[0], given[1])});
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
  const Number first = number(given[1]);
  if (given.size() == 3) return number_symbol(apply(sign, first, number(given[2])));
  if (const auto* real = std::get_if<double>(&first))
    return number_symbol(sign == "abs" ? std::abs(*real) : -*real);
  const Number zero = __int128{0};
  return number_symbol(sign == "abs" && first >= zero ? first : apply("-", zero, first));
}

}  // namespace spiketrace::logic::xlog
