#include "exchange/int8/fixed_point.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "backends/c/text.h"
#include "base/fail.h"

namespace spiketrace::exchange::int8 {
namespace {

/// At this shift, rounding a factor moves no product by more than a quarter of its last bit.
constexpr int kLongestShift = 31;

constexpr const char* kAlwaysDefined = R"(
/* C99 lets a compiler choose what >> does to a negative number. This fails unless it rounds down. */
typedef char {0}_shifts_keep_the_sign[(int32_t)-3 >> 1 == -2 && (int64_t)-3 >> 1 == -2 ? 1 : -1];
)";

/// By name. Each may call those after it.
constexpr auto kFunctions = std::to_array<std::pair<const char*, const char*>>({
    {"over", R"(
/* a * one / b, rounded towards zero. */
static inline int32_t {0}_over(int32_t a, int32_t b, int32_t one) {{
if (b == 0) return {0}_limit(a < 0 ? INT64_MIN : INT64_MAX);
return {0}_limit((int64_t)a * one / b);
}}
)"},
    {"times_wide", R"(
/* a * b / 2^shift, rounded, where a has up to 62 bits and so is multiplied in two halves. */
static inline int32_t {0}_times_wide(int64_t a, int32_t b, int shift) {{
const int64_t half = (int64_t)1 << 31;
const int64_t high = (a >> 31) * b;
const int32_t low = (int32_t)(a - (a >> 31) * half);
if (high < -half || high > half) return {0}_limit(high);
return {0}_limit(high * (half >> shift) + {0}_times(low, b, shift));
}}
)"},
    {"times", R"(
/* a * b / 2^shift, rounded. */
static inline int64_t {0}_times(int32_t a, int32_t b, int shift) {{
return ((int64_t)a * b + ((int64_t)1 << shift >> 1)) >> shift;
}}
)"},
    {"add", R"(
static inline int32_t {0}_add(int32_t a, int32_t b) {{
const int32_t sum = a + b;
return sum >= -0x3fffffff && sum <= 0x3fffffff ? sum : {0}_limit(sum);
}}
)"},
    {"limit", R"(
/* Keeps a number within 30 bits and a sign, so that two can be added in 32 bits. */
static inline int32_t {0}_limit(int64_t x) {{
if (x >= -0x3fffffff && x <= 0x3fffffff) return (int32_t)x;
{0}_has_saturated[0] = 1;
return x < 0 ? -0x3fffffff : 0x3fffffff;
}}
)"},
});

/// Each times 2^bits, rounded.
std::vector<double> to_integers(std::vector<double> values, int bits) {
  for (double& value : values) value = rounded(std::ldexp(value, bits));
  return values;
}

/// The most entries that a fold brings to one place.
double most_in_one_place(const Strided& layout, std::int64_t width) {
  std::vector<std::int64_t> counts(width);
  layout.for_each([&](auto /*index*/, auto address) { ++counts[address]; });
  return static_cast<double>(std::ranges::max(counts));
}

}  // namespace

double rounded(double value) { return std::floor(value + 0.5); }

std::string FixedPoint::definitions(const std::string& code) const {
  std::string text;
  for (const auto& [name, definition] : kFunctions) {
    const std::string call = fmt::format("{}_{}(", prefix_, name);
    if (code.find(call) != std::string::npos || text.find(call) != std::string::npos)
      text.insert(0, fmt::format(fmt::runtime(definition), prefix_));
  }
  return fmt::format(kAlwaysDefined, prefix_) + text;
}

Fixed FixedPoint::result(const std::string& text, const std::vector<Fixed>& operands, int fraction,
                         double bound) {
  std::vector<Routine::Row> rows;
  for (const Fixed& operand : operands) rows.push_back(operand.row);
  const std::string limited = bound > kLimit ? fmt::format("{}_limit({})", prefix_, text) : text;
  bound = std::min(bound, kLimit);
  return {routine_.formula(limited, rows, c::integer_type(bound)), fraction, bound};
}

Fixed FixedPoint::constant(const std::vector<double>& values, std::int64_t width, int fraction) {
  const std::vector<double> integers = to_integers(values, fraction);
  const double bound = largest_magnitude(integers);
  ensure(bound <= kLimit, "a constant has been checked");
  return {routine_.constant("constants", integers, width), fraction, bound};
}

Fixed FixedPoint::with_fraction(Fixed x, int fraction) {
  if (fraction == x.fraction) return x;
  const std::int32_t factor = 1 << (fraction - x.fraction);
  const double bound = x.bound * factor;
  const char* widen = bound > kLimit ? "(int64_t)" : "";
  return result(fmt::format("{}{{0}} * {}", widen, factor), {x}, fraction, bound);
}

Fixed FixedPoint::sum(Fixed a, char sign, Fixed b) {
  const double bound = a.bound + b.bound;
  if (bound <= kLimit)
    return result(fmt::format("{{0}} {} {{1}}", sign), {a, b}, a.fraction, bound);
  // A test in 32 bits takes half the instructions of one in 64.
  const std::string text = fmt::format("{}_add({{0}}, {}{{1}})", prefix_, sign == '-' ? "-" : "");
  return result(text, {a, b}, a.fraction, kLimit);
}

Fixed FixedPoint::apply(Opcode opcode, const std::vector<Fixed>& x) {
  const Fixed& a = x.front();
  const Fixed& b = x.back();
  const double either = std::max(a.bound, b.bound);
  switch (opcode) {
    case Opcode::negate: return result("-{0}", x, a.fraction, a.bound);
    case Opcode::abs: return result("{0} < 0 ? -{0} : {0}", x, a.fraction, a.bound);
    case Opcode::floor:
      return result(fmt::format("{{0}} >> {}", a.fraction), x, 0,
                    std::ceil(std::ldexp(a.bound, -a.fraction)));
    case Opcode::add: return sum(a, '+', b);
    case Opcode::subtract: return sum(a, '-', b);
    case Opcode::minimum: return result("{1} < {0} ? {1} : {0}", x, a.fraction, either);
    case Opcode::maximum: return result("{1} > {0} ? {1} : {0}", x, a.fraction, either);
    case Opcode::greater: return result("{0} > {1}", x, 0, 1);
    case Opcode::greater_equal: return result("{0} >= {1}", x, 0, 1);
    case Opcode::equal: return result("{0} == {1}", x, 0, 1);
    case Opcode::not_equal: return result("{0} != {1}", x, 0, 1);
    case Opcode::spike: return result("{0} > 0", x, 0, 1);
    case Opcode::select:
      return result("{0} != 0 ? {1} : {2}", x, b.fraction, std::max(x[1].bound, b.bound));
    default: bug("an operation without a form in fixed point has been refused");
  }
}

Fixed FixedPoint::shifted_product(Fixed a, Fixed b, int shift, int fraction) {
  // The 1 covers the rounding, both the C's and that of the bound itself.
  const double bound = std::floor(std::ldexp(a.bound * b.bound, -shift)) + (shift > 0 ? 1 : 0);
  if (routine_.type_of(a.row).bytes == 8) {
    const std::string text = fmt::format("{}_times_wide({{0}}, {{1}}, {})", prefix_, shift);
    return result(text, {a, b}, fraction, std::min(bound, kLimit));
  }
  if (shift == 0 && bound <= kLimit) return result("{0} * {1}", {a, b}, fraction, bound);
  const char* narrow = bound > kLimit ? "" : "(int32_t)";
  return result(fmt::format("{}{}_times({{0}}, {{1}}, {})", narrow, prefix_, shift), {a, b},
                fraction, bound);
}

Fixed FixedPoint::multiply(Fixed a, Fixed b) {
  const int fraction = std::min(a.fraction + b.fraction, fraction_bits_);
  return shifted_product(a, b, a.fraction + b.fraction - fraction, fraction);
}

Fixed FixedPoint::scale(Fixed x, const std::vector<double>& factors, std::int64_t width) {
  const int gained = fraction_bits_ - x.fraction;
  const double largest = largest_magnitude(factors);
  int shift = kLongestShift;
  while (shift > 0 && std::ldexp(largest, gained + shift) > kLimit) --shift;
  std::vector<double> integers = to_integers(factors, gained + shift);
  if (x.is_binary) {
    // The only product that is not 0 is known now.
    integers = to_integers(integers, -shift);
    shift = 0;
  }
  const Fixed row{routine_.constant("factors", integers, width), 0, largest_magnitude(integers)};
  return shifted_product(x, row, shift, fraction_bits_);
}

Fixed FixedPoint::divide(Fixed a, Fixed b) {
  const std::string text = fmt::format("{}_over({{0}}, {{1}}, {})", prefix_,
                                       1 << (fraction_bits_ + b.fraction - a.fraction));
  return result(text, {a, b}, fraction_bits_, kLimit);
}

Fixed FixedPoint::view(Fixed x, const Strided& layout) {
  const auto write = [layout](const std::string& in, const std::string& out) {
    return c::over_layout(layout, fmt::format("{}[i] = {}[at];\n", out, in));
  };
  x.row = routine_.kernel(write, x.row, layout.size(), routine_.type_of(x.row));
  return x;
}

Fixed FixedPoint::fold(Opcode opcode, Fixed x, const Strided& layout, std::int64_t width) {
  const bool adds = opcode == Opcode::add;
  const double reach = adds ? x.bound * most_in_one_place(layout, width) : x.bound;
  const double bound = std::min(reach, kLimit);
  const c::Type type = c::integer_type(bound);
  const std::string start = c::number(adds ? 0 : -bound, DType::float64);
  const std::string convert = reach > kLimit ? prefix_ + "_limit" : fmt::format("({})", type.name);
  const auto write = [=](const std::string& in, const std::string& out) {
    const std::string take =
        adds ? fmt::format("{0}[at] = {1}((int32_t){0}[at] + {2}[i]);\n", out, convert, in)
             : fmt::format("if ({1}[i] > {0}[at]) {0}[at] = {1}[i];\n", out, in);
    return c::loop("i", width, fmt::format("{}[i] = {};\n", out, start)) +
           c::over_layout(layout, take);
  };
  return {routine_.kernel(write, x.row, width, type), x.fraction, bound};
}

}  // namespace spiketrace::exchange::int8
