#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <numbers>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace spiketrace {

// The operations on single numbers. All that is known of one stands in its row:
//
//   name        Saved steps hold it, so it never changes. The order of the rows means nothing.
//   arity       It takes so many of the operands a, b and c.
//   traits      Its cost, and what else the compiler may rely on. See OpcodeInfo::Trait.
//   formula     Its value, in what C, C++, OpenCL and CUDA have in common. This one text is
//               compiled into `evaluate`, and written into GPU kernels and exported C by `spell`.
//               It may call math.h. Its constants must be whole, for 0.5 would turn a float into a
//               double.
//   derivative  d times its slope in operand number k, where y is its value. This is graph code, in
//               which an opcode's name builds a node. graph/op_elementwise.cpp compiles it.
//
// A tie in minimum or maximum gives the gradient to b, so that maximum(x, 0) is flat at 0. Both
// pass a NaN on. The operand b of spike is its surrogate slope.
//
// clang-format off
#define SPIKETRACE_OPCODES(ROW)                                                                    \
  ROW(copy,          1, kCheap,          a,                  d)                                    \
  ROW(detach,        1, kCheap | kFlat,  a,                  zero)                                 \
  ROW(negate,        1, kCheap,          -a,                 -d)                                   \
  ROW(abs,           1, kCheap,          fabs(a),            d * (greater(a, zero) -               \
                                                                  greater(zero, a)))               \
  ROW(square,        1, kCheap,          a * a,              d * (2 * a))                          \
  ROW(sqrt,          1, kCostly,         sqrt(a),            d / (2 * y))                          \
  ROW(floor,         1, kCheap | kFlat,  floor(a),           zero)                                 \
  ROW(exp,           1, kCostly,         exp(a),             d * y)                                \
  ROW(expm1,         1, kCostly,         expm1(a),           d * (1 + y))                          \
  ROW(log,           1, kCostly,         log(a),             d / a)                                \
  ROW(log1p,         1, kCostly,         log1p(a),           d / (1 + a))                          \
  ROW(tanh,          1, kCostly,         tanh(a),            d * (1 - y * y))                      \
  ROW(sigmoid,       1, kCostly,         1 / (1 + exp(-a)),  d * (y * (1 - y)))                    \
  ROW(erf,           1, kCostly,         erf(a),             d * (std::numbers::inv_sqrtpi *       \
                                                                  (2 * exp(-(a * a)))))            \
  ROW(sin,           1, kCostly,         sin(a),             d * cos(a))                           \
  ROW(cos,           1, kCostly,         cos(a),             -(d * sin(a)))                        \
                                                                                                   \
  ROW(add,           2, kCheap | kCommutes,  a + b,  d)                                            \
  ROW(subtract,      2, kCheap,              a - b,  k == 0 ? d : -d)                              \
  ROW(multiply,      2, kCheap | kCommutes,  a * b,  d * (k == 0 ? b : a))                         \
  ROW(divide,        2, kCostly,             a / b,  k == 0 ? d / b : -(d / b * y))                \
  ROW(fmod,          2, kCostly,             fmod(a, b),  k == 0 ? d : d * ((y - a) / b))          \
  ROW(minimum,       2, kCheap | kCommutes,  b < a || b != b ? b : a,                              \
      k == 0 ? select(greater(b, a), d, zero) : select(greater(b, a), zero, d))                    \
  ROW(maximum,       2, kCheap | kCommutes,  b > a || b != b ? b : a,                              \
      k == 0 ? select(greater(a, b), d, zero) : select(greater(a, b), zero, d))                    \
  ROW(power,         2, kCostly,             pow(a, b),                                            \
      k == 0 ? d * (b * power(a, -1 + b)) : d * (y * log(select(a, a, a.like(1)))))                \
                                                                                                   \
  ROW(greater,       2, kCheap | kBinary | kFlat,              a > b,   zero)                      \
  ROW(greater_equal, 2, kCheap | kBinary | kFlat,              a >= b,  zero)                      \
  ROW(equal,         2, kCheap | kBinary | kFlat | kCommutes,  a == b,  zero)                      \
  ROW(not_equal,     2, kCheap | kBinary | kFlat | kCommutes,  a != b,  zero)                      \
  ROW(spike,         2, kCheap | kBinary,                      a > 0,   d * b)                     \
                                                                                                   \
  ROW(select,           3, kCheap,                       a != 0 ? b : c,                           \
      k == 1 ? select(a, d, zero) : select(a, zero, d))                                            \
  ROW(multiply_add,     3, kCheap | kCommutes | kFused,  a * b + c,                                \
      k == 2 ? d : d * (k == 0 ? b : a))                                                           \
  ROW(subtract_product, 3, kCheap | kCommutes | kFused,  c - a * b,                                \
      k == 2 ? d : -(d * (k == 0 ? b : a)))
// clang-format on

enum class Opcode : std::uint8_t {
#define SPIKETRACE_ENUMERATOR(name, ...) name,
  SPIKETRACE_OPCODES(SPIKETRACE_ENUMERATOR)
#undef SPIKETRACE_ENUMERATOR
};

struct OpcodeInfo {
  enum Trait : std::uint8_t {
    kCheap = 0,     ///< about the cost of an addition, so it is recomputed rather than stored
    kCostly = 1,    ///< many times that
    kCommutes = 2,  ///< a and b may change places
    kBinary = 4,    ///< its value is 0 or 1
    kFlat = 8,      ///< no gradient passes through it
    kFused = 16,    ///< the compiler makes it of two others, so no saved step holds it
  };

  constexpr bool is(Trait trait) const { return (traits & trait) != 0; }

  Opcode opcode;
  std::string_view name;
  int arity;
  int traits;
  std::string_view formula;
};

/// By opcode.
inline constexpr auto kOpcodes = [] {
  using enum OpcodeInfo::Trait;
#define SPIKETRACE_INFO(name, arity, traits, formula, derivative) \
  OpcodeInfo{Opcode::name, #name, arity, traits, #formula},
  return std::array{SPIKETRACE_OPCODES(SPIKETRACE_INFO)};
#undef SPIKETRACE_INFO
}();

constexpr const OpcodeInfo& info_of(Opcode opcode) {
  return kOpcodes[static_cast<std::size_t>(opcode)];
}
constexpr int arity(Opcode opcode) { return info_of(opcode).arity; }
constexpr bool is_costly(Opcode opcode) { return info_of(opcode).is(OpcodeInfo::kCostly); }
constexpr std::string_view to_string(Opcode opcode) { return info_of(opcode).name; }

std::optional<Opcode> find_opcode(std::string_view name);

/// What every device must compute, to rounding.
double evaluate(Opcode opcode, double a, double b = 0, double c = 0);

/// The formula as source code. Each operand must be a name or an array's entry, since it gets no
/// brackets. If given, `function` says what to write for a function of math.h.
std::string spell(Opcode opcode, std::span<const std::string> operands,
                  const std::function<std::string(std::string_view)>& function = {});

}  // namespace spiketrace
