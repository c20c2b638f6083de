#include "logic/ground/xlog_arithmetic.h"

#include <cmath>
#include <limits>

#include "base/fail.h"
#include "logic/ground/xlog_values.h"
#include "logic/syntax/number_types.h"

namespace spiketrace::logic::xlog {
namespace {

constexpr __int128 kLeastSigned = std::numeric_limits<std::int64_t>::min();
constexpr __int128 kMostSigned = std::numeric_limits<std::int64_t>::max();
constexpr __int128 kMostUnsigned = std::numeric_limits<std::uint64_t>::max();

template <class Real>
Real apply_to_reals(char sign, Real x, Real y) {
  switch (sign) {
    case '+': return x + y;
    case '-': return x - y;
    case '*': return x * y;
    case '/': return x / y;
    default: return std::fmod(x, y);
  }
}

bool is_true(std::string_view comparison, const Number& a, const Number& b) {
  if (comparison == "!=") return differ(a, b);
  if (comparison[0] == '=') return !differ(a, b);
  const std::strong_ordering order = order_of(a, b);
  if (std::is_eq(order)) return comparison.ends_with('=');
  return std::is_lt(order) == (comparison[0] == '<');
}

class Evaluator {
 public:
  Evaluator(std::span<const clingo::Symbol> variables, bool wraps_in_types)
      : variables_(variables), wraps_in_types_(wraps_in_types) {}

  Number operator()(const Expression& node) {
    const auto& [function, operands, constant, variable, type, is_strictly_typed] = node;
    if (function.empty()) return variable < 0 ? constant : required_number(variables_[variable]);
    if (function == "if") {
      const Expression& test = operands[0];
      const Number left = (*this)(test.operands[0]);
      return (*this)(operands[is_true(test.function, left, (*this)(test.operands[1])) ? 1 : 2]);
    }
    const Number first = (*this)(operands[0]);
    if (function == "cast") return cast(first, type);
    return operands.size() == 1 ? unary(node, first) : binary(node, first, (*this)(operands[1]));
  }

  /// The type that a step's result has left, and the one that a cast has wrapped a number into.
  std::string_view overflowed_type, wrapping_cast;

 private:
  Number cast(const Number& value, std::string_view type) {
    if (is_real_type(type)) return fitted(value, type);
    if (const auto* whole = std::get_if<__int128>(&value)) {
      if (!as_type(value, type)) wrapping_cast = type;
      return wrapped(*whole, type);
    }
    const double real = std::get<double>(value);
    return fitted(std::abs(real) < 0x1p65 ? Number(static_cast<__int128>(real)) : value, type);
  }

  Number unary(const Expression& node, const Number& value) {
    const bool is_abs = node.function == "abs";
    if (const auto* real = std::get_if<double>(&value)) return is_abs ? std::abs(*real) : -*real;
    const __int128 whole = std::get<__int128>(value);
    return is_abs && whole >= 0 ? whole : apply_to_integers('-', 0, whole, node.type);
  }

  Number binary(const Expression& node, const Number& a, const Number& b) {
    const bool is_mixed = a.index() != b.index();
    const double x = to_real(a);
    const double y = to_real(b);
    if (node.function == "pow") return std::pow(x, y);
    if (node.function == "min") return (is_mixed ? x < y : a < b) ? a : b;
    if (node.function == "max") return (is_mixed ? x > y : a > b) ? a : b;
    if (is_mixed) fail("this mixes an integer with a real; cast one");
    const char sign = node.function[0];
    if (std::holds_alternative<__int128>(a))
      return apply_to_integers(sign, std::get<__int128>(a), std::get<__int128>(b), node.type);
    if (node.type != "f32") return apply_to_reals(sign, x, y);
    return widened(apply_to_reals(sign, static_cast<float>(x), static_cast<float>(y)));
  }

  __int128 apply_to_integers(char sign, __int128 x, __int128 y, std::string_view type) {
    const bool is_unsigned = type == "u64" || std::max(x, y) > kMostSigned;
    __int128 exact = 0;
    // Only a product can pass 128 bits, and its low ones are still right.
    const bool is_huge = sign == '*' && __builtin_mul_overflow(x, y, &exact);
    if (sign == '+' || sign == '-') exact = sign == '+' ? x + y : x - y;
    if (sign == '/') exact = y != 0 ? x / y : is_unsigned ? kMostUnsigned : kMostSigned;
    if (sign == '%') exact = y != 0 ? x % y : 0;
    const bool stays_negative = exact < 0 && exact >= kLeastSigned && !is_huge;
    const __int128 wide = wrapped(exact, is_unsigned && !stays_negative ? "u64" : "i64");
    if (!is_integer_type(type) || wrapped(wide, type) == wide) return wide;
    overflowed_type = type;
    if (!wraps_in_types_) return wide;
    const bool is_largest_i32 = sign == '/' && y == 0 && type == "i32";
    return is_largest_i32 ? std::numeric_limits<std::int32_t>::max() : wrapped(wide, type);
  }

  std::span<const clingo::Symbol> variables_;
  bool wraps_in_types_;
};

}  // namespace

Evaluation evaluate(const Formula& formula, std::span<const clingo::Symbol> variables,
                    bool as_xlog) {
  const auto fits = [&](const Number& value) {
    return formula.type.empty() || as_type(value, formula.type).has_value();
  };
  const auto text = [](const Number& value) { return spelt(number_symbol(value)); };
  Evaluator wide(variables, false);
  Evaluation result{wide(formula.expression)};
  if (!wide.wrapping_cast.empty())
    result.warning = fmt::format(
        "a cast here wraps a number that does not fit {}; use a wider type", wide.wrapping_cast);
  if (!wide.overflowed_type.empty() && formula.expression.is_strictly_typed) {
    const Number narrow = Evaluator(variables, true)(formula.expression);
    if (fits(narrow) && text(narrow) != text(result.value)) {
      const bool takes_narrow = as_xlog || !fits(result.value);
      result.warning = fmt::format(
          "a step here overflows {}, so xlog gives {} where 64-bit arithmetic gives {}, and {} is "
          "taken; cast to i64 first",
          wide.overflowed_type, text(narrow), text(result.value),
          takes_narrow ? "xlog's" : "the second");
      if (takes_narrow) result.value = narrow;
    }
  }
  result.value = fitted(result.value, formula.type);
  return result;
}

}  // namespace spiketrace::logic::xlog
