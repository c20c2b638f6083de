#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace spiketrace {

/// An operation on single numbers. Comparisons give 0 or 1.
enum class Opcode : std::uint8_t {
  copy,
  detach,
  negate,
  abs,
  square,
  sqrt,
  floor,
  exp,
  expm1,
  log,
  log1p,
  tanh,
  sigmoid,
  sin,
  cos,
  add,
  subtract,
  multiply,
  divide,
  minimum,
  maximum,
  power,
  greater,
  greater_equal,
  equal,
  not_equal,
  spike,             ///< a > 0, with b as its slope
  select,            ///< a != 0 ? b : c
  multiply_add,      ///< a b + c
  subtract_product,  ///< c - a b
};

constexpr int arity(Opcode opcode) {
  if (opcode < Opcode::add) return 1;
  return opcode < Opcode::select ? 2 : 3;
}

/// Whether it costs many times what an addition does.
constexpr bool is_costly(Opcode opcode) {
  return (opcode >= Opcode::exp && opcode <= Opcode::cos) || opcode == Opcode::sqrt ||
         opcode == Opcode::divide || opcode == Opcode::power;
}

std::string_view to_string(Opcode opcode);
std::optional<Opcode> find_opcode(std::string_view name);

/// What every device must compute, to rounding.
double evaluate(Opcode opcode, double a, double b = 0, double c = 0);

}  // namespace spiketrace
