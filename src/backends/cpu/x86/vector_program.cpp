#include "backends/cpu/x86/vector_program.h"

#include <bit>
#include <limits>
#include <map>
#include <numbers>

#include "base/dispatch.h"

namespace spiketrace::cpu::x86 {
namespace {

#undef SPIKETRACE_FORMULA
#define SPIKETRACE_FORMULA
#include "backends/cpu/formulas-inl.h"

/// Records operations, for the formulas among others. A value is the number of its operation.
template <class T>
class Recorder {
 public:
  using V = std::int32_t;
  using Kind = VectorOp::Kind;
  using Bits = typename RealFormat<T>::Bits;

  V record(VectorOp op) {
    program.push_back(std::move(op));
    return static_cast<V>(program.size() - 1);
  }

  V bits(Bits pattern) {
    const auto [known, is_new] = constants_.try_emplace(pattern);
    if (is_new) known->second = record({.kind = Kind::constant, .bits = pattern});
    return known->second;
  }
  V number(double x) { return bits(std::bit_cast<Bits>(static_cast<T>(x))); }

  V add(V a, V b) { return combine(Arithmetic::add, a, b); }
  V subtract(V a, V b) { return combine(Arithmetic::subtract, a, b); }
  V multiply(V a, V b) { return combine(Arithmetic::multiply, a, b); }
  V divide(V a, V b) { return combine(Arithmetic::divide, a, b); }
  V lesser(V a, V b) { return combine(Arithmetic::lesser, a, b); }
  V greater(V a, V b) { return combine(Arithmetic::greater, a, b); }
  V and_bits(V a, V b) { return combine(Arithmetic::and_bits, a, b); }
  V or_bits(V a, V b) { return combine(Arithmetic::or_bits, a, b); }
  V add_bits(V a, V b) { return combine(Arithmetic::add_bits, a, b); }
  V multiply_add(V a, V b, V c) { return record({Kind::multiply_add, {a, b, c}}); }
  V subtract_product(V a, V b, V c) { return record({Kind::subtract_product, {a, b, c}}); }
  V if_greater(V a, V b, V yes, V no) { return choose(Comparison::greater, a, b, yes, no); }
  V if_equal(V a, V b, V yes, V no) { return choose(Comparison::equal, a, b, yes, no); }
  template <int kBits>
  V shift_left(V a) {
    return record({.kind = Kind::shift_left, .operands = {a}, .bits = kBits});
  }
  template <int kBits>
  V shift_right(V a) {
    return record({.kind = Kind::shift_right, .operands = {a}, .bits = kBits});
  }

  std::optional<V> compute(Opcode opcode, V a, V b, V c) {
    switch (opcode) {
      case Opcode::copy: return a;
      case Opcode::negate: return combine(Arithmetic::xor_bits, a, bits(RealFormat<T>::kSign));
      case Opcode::abs: return and_bits(a, bits(~RealFormat<T>::kSign));
      case Opcode::square: return multiply(a, a);
      case Opcode::sqrt: return record({Kind::sqrt, {a}});
      case Opcode::floor: return record({Kind::floor, {a}});
      case Opcode::add: return add(a, b);
      case Opcode::subtract: return subtract(a, b);
      case Opcode::multiply: return multiply(a, b);
      case Opcode::divide: return divide(a, b);
      case Opcode::minimum: return choose(Comparison::unordered, b, b, b, lesser(b, a));
      case Opcode::maximum: return choose(Comparison::unordered, b, b, b, greater(b, a));
      case Opcode::greater: return indicator(Comparison::greater, a, b);
      case Opcode::greater_equal: return indicator(Comparison::greater_equal, a, b);
      case Opcode::equal: return indicator(Comparison::equal, a, b);
      case Opcode::not_equal: return indicator(Comparison::not_equal, a, b);
      case Opcode::select: return choose(Comparison::not_equal, a, number(0), b, c);
      case Opcode::multiply_add: return multiply_add(a, b, c);
      case Opcode::subtract_product: return subtract_product(a, b, c);
      default: break;
    }
    std::optional<V> result;
    with_formula<T, Recorder, V>(opcode, [&]<auto kFormula>() { result = kFormula(*this, a); });
    return result;
  }

  VectorProgram program;

 private:
  V combine(Arithmetic arithmetic, V a, V b) {
    return record({Kind::arithmetic, {a, b}, arithmetic});
  }
  V choose(Comparison comparison, V a, V b, V yes, V no) {
    return record({.kind = Kind::choose, .operands = {a, b, yes, no}, .comparison = comparison});
  }
  V indicator(Comparison comparison, V a, V b) {
    const V one = number(1);
    return choose(comparison, a, b, one, number(0));
  }

  std::map<Bits, V> constants_;
};

template <class T>
std::optional<VectorProgram> record_map(const kernel::Map& map) {
  using Term = kernel::Map::Term;
  using Kind = VectorOp::Kind;
  Recorder<T> recorder;
  std::vector<std::int32_t> values(map.terms.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Term& term = map.terms[i];
    if (term.kind == Term::Kind::literal) values[i] = recorder.number(term.number);
    if (term.kind == Term::Kind::load)
      values[i] = recorder.record({.kind = Kind::load, .ref = term.source});
    if (term.kind == Term::Kind::splat)
      values[i] = recorder.record({.kind = Kind::splat, .ref = term.source});
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Term& term = map.terms[i];
    if (term.kind != Term::Kind::compute) continue;
    const auto [a, b, c] = term.operands;
    const std::optional<std::int32_t> value =
        recorder.compute(term.opcode, values[a], values[b], values[c]);
    if (!value) return std::nullopt;
    values[i] = *value;
    if (term.destination)
      recorder.record({.kind = Kind::store, .operands = {*value}, .ref = term.destination});
  }
  return std::move(recorder.program);
}

}  // namespace

std::optional<VectorProgram> to_vector_program(const kernel::Map& map, DType dtype) {
  return with_real_type(dtype, [&]<class T>(T) { return record_map<T>(map); });
}

}  // namespace spiketrace::cpu::x86
