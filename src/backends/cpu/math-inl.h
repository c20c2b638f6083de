// The functions that are too long to inline into the interpreter. Highway includes this file once
// for each instruction set.

#include <bit>
#include <limits>
#include <numbers>

#include "base/opcode.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace spiketrace::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

#undef SPIKETRACE_FORMULA
#define SPIKETRACE_FORMULA HWY_INLINE
#include "backends/cpu/formulas-inl.h"

/// Does the operations of the formulas at once.
template <class T>
struct VectorMath {
  static constexpr hn::ScalableTag<T> kReals{};
  static constexpr hn::RebindToUnsigned<hn::ScalableTag<T>> kIntegers{};
  using V = hn::Vec<hn::ScalableTag<T>>;

  static V number(double x) { return hn::Set(kReals, static_cast<T>(x)); }
  static V bits(typename RealFormat<T>::Bits n) { return real(hn::Set(kIntegers, n)); }
  static V add(V a, V b) { return hn::Add(a, b); }
  static V subtract(V a, V b) { return hn::Sub(a, b); }
  static V multiply(V a, V b) { return hn::Mul(a, b); }
  static V divide(V a, V b) { return hn::Div(a, b); }
  static V multiply_add(V a, V b, V c) { return hn::MulAdd(a, b, c); }
  static V subtract_product(V a, V b, V c) { return hn::NegMulAdd(a, b, c); }
  static V lesser(V a, V b) { return if_greater(b, a, a, b); }
  static V greater(V a, V b) { return if_greater(a, b, a, b); }
  static V if_greater(V a, V b, V yes, V no) { return hn::IfThenElse(hn::Gt(a, b), yes, no); }
  static V if_equal(V a, V b, V yes, V no) { return hn::IfThenElse(hn::Eq(a, b), yes, no); }
  static V and_bits(V a, V b) { return hn::And(a, b); }
  static V or_bits(V a, V b) { return hn::Or(a, b); }
  static V add_bits(V a, V b) { return real(hn::Add(integer(a), integer(b))); }
  template <int kBits>
  static V shift_left(V a) {
    return real(hn::ShiftLeft<kBits>(integer(a)));
  }
  template <int kBits>
  static V shift_right(V a) {
    return real(hn::ShiftRight<kBits>(integer(a)));
  }

 private:
  using Integers = hn::Vec<hn::RebindToUnsigned<hn::ScalableTag<T>>>;
  static Integers integer(V a) { return hn::BitCast(kIntegers, a); }
  static V real(Integers a) { return hn::BitCast(kReals, a); }
};

/// out = opcode(a, b), on aligned whole vectors. `out` may be either operand. An opcode with no
/// formula is evaluated one entry at a time. One of three operands needs its forms in the machine.
template <class T>
HWY_NOINLINE void apply_slowly(Opcode opcode, const T* a, const T* b, T* out, std::int64_t size) {
  using Math = VectorMath<T>;
  const auto on_each_vector = [&]<auto kFormula>() HWY_ATTR {
    Math math;
    for (std::int64_t i = 0; i < size; i += hn::MaxLanes(Math::kReals))
      hn::Store(kFormula(math, hn::Load(Math::kReals, a + i)), Math::kReals, out + i);
  };
  if (with_formula<T, Math, typename Math::V>(opcode, on_each_vector)) return;
  for (std::int64_t i = 0; i < size; ++i) out[i] = static_cast<T>(evaluate(opcode, a[i], b[i]));
}

}  // namespace spiketrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
