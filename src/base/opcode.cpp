#include "base/opcode.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/fail.h"

namespace spiketrace {
namespace {

// Saved graphs hold these names.
constexpr auto kOpcodeNames = std::to_array<std::string_view>(
    {"copy",    "detach",    "negate",  "abs",    "square",       "sqrt",
     "floor",   "exp",       "expm1",   "log",    "log1p",        "tanh",
     "sigmoid", "sin",       "cos",     "add",    "subtract",     "multiply",
     "divide",  "minimum",   "maximum", "power",  "greater",      "greater_equal",
     "equal",   "not_equal", "spike",   "select", "multiply_add", "subtract_product"});
static_assert(kOpcodeNames.size() == static_cast<std::size_t>(Opcode::subtract_product) + 1);

}  // namespace

std::string_view to_string(Opcode opcode) {
  return kOpcodeNames.at(static_cast<std::size_t>(opcode));
}

std::optional<Opcode> find_opcode(std::string_view name) {
  const auto* found = std::ranges::find(kOpcodeNames, name);
  if (found == kOpcodeNames.end()) return std::nullopt;
  return static_cast<Opcode>(found - kOpcodeNames.begin());
}

double evaluate(Opcode opcode, double a, double b, double c) {
  switch (opcode) {
    case Opcode::copy:
    case Opcode::detach: return a;
    case Opcode::negate: return -a;
    case Opcode::abs: return std::abs(a);
    case Opcode::square: return a * a;
    case Opcode::sqrt: return std::sqrt(a);
    case Opcode::floor: return std::floor(a);
    case Opcode::exp: return std::exp(a);
    case Opcode::expm1: return std::expm1(a);
    case Opcode::log: return std::log(a);
    case Opcode::log1p: return std::log1p(a);
    case Opcode::tanh: return std::tanh(a);
    case Opcode::sigmoid: return 1 / (1 + std::exp(-a));
    case Opcode::sin: return std::sin(a);
    case Opcode::cos: return std::cos(a);
    case Opcode::add: return a + b;
    case Opcode::subtract: return a - b;
    case Opcode::multiply: return a * b;
    case Opcode::divide: return a / b;
    case Opcode::minimum: return std::isnan(b) ? b : std::min(a, b);
    case Opcode::maximum: return std::isnan(b) ? b : std::max(a, b);
    case Opcode::power: return std::pow(a, b);
    case Opcode::greater: return a > b ? 1 : 0;
    case Opcode::greater_equal: return a >= b ? 1 : 0;
    case Opcode::equal: return a == b ? 1 : 0;
    case Opcode::not_equal: return a != b ? 1 : 0;
    case Opcode::spike: return a > 0 ? 1 : 0;
    case Opcode::select: return a != 0 ? b : c;
    case Opcode::multiply_add: return a * b + c;
    case Opcode::subtract_product: return c - a * b;
  }
  bug("an Opcode is one of its enumerators");
}

}  // namespace spiketrace
