// The functions that are too long to inline into the machine. Highway's approximations hold on a
// limited range, so these add the edges. Highway includes this file once for each instruction set.

#include <limits>
#include <numbers>

#include "base/opcode.h"
#include "hwy/contrib/math/math-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace spiketrace::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// exp(x) = 2^n exp(r), with n whole and r small. It takes half the operations of Highway's, which
/// spends them on subnormal results that we would flush.
template <class D, class V>
HWY_INLINE V float_exp(D d, V x) {
  constexpr float kRounder = 0x1.8p23F;  // Adding it leaves a whole number in the lowest bits.
  constexpr float kCoarseLn2 = 0x1.62e4p-1F, kFineLn2 = std::numbers::ln2 - kCoarseLn2;
  const hn::RebindToSigned<D> integers;
  const V low = hn::Set(d, -87.5F), high = hn::Set(d, 89);
  x = hn::IfThenElse(hn::Gt(x, high), high, hn::IfThenElse(hn::Lt(x, low), low, x));
  const V rounded = hn::MulAdd(x, hn::Set(d, std::numbers::log2e_v<float>), hn::Set(d, kRounder));
  const V n = hn::Sub(rounded, hn::Set(d, kRounder));
  const V r = hn::NegMulAdd(n, hn::Set(d, kFineLn2), hn::NegMulAdd(n, hn::Set(d, kCoarseLn2), x));
  // Twice Taylor's series, times 2^(n - 1), since 2^128 is no float.
  V twice = hn::Set(d, 2.F / 720);
#pragma GCC unroll 6
  for (const float term : {2.F / 120, 2.F / 24, 2.F / 6, 1.F, 2.F, 2.F})
    twice = hn::MulAdd(twice, r, hn::Set(d, term));
  const auto exponent =
      hn::ShiftLeft<23>(hn::Add(hn::BitCast(integers, rounded), hn::Set(integers, 126)));
  return hn::Mul(twice, hn::BitCast(d, exponent));
}

/// Highway's exp and tanh turn their argument into an integer, which NaN must not reach.
template <class V>
HWY_INLINE V zero_if_nan(V x) {
  return hn::IfThenZeroElse(hn::IsNaN(x), x);
}

template <class D, class V>
HWY_INLINE V full_exp(D d, V x) {
  if constexpr (std::is_same_v<hn::TFromD<D>, float>) {
    return float_exp(d, x);
  } else {
    constexpr double kOverflows = 710;
    const V bounded =
        hn::Max(hn::Min(zero_if_nan(x), hn::Set(d, kOverflows)), hn::Set(d, -2 * kOverflows));
    return hn::IfThenElse(hn::IsNaN(x), x, hn::Exp(d, bounded));
  }
}

template <class D, class V>
HWY_INLINE V full_log(D d, V x) {
  using Limits = std::numeric_limits<hn::TFromD<D>>;
  const V at_edge =
      hn::IfThenElse(hn::Eq(x, hn::Zero(d)), hn::Set(d, -Limits::infinity()),
                     hn::IfThenElse(hn::Lt(x, hn::Zero(d)), hn::Set(d, Limits::quiet_NaN()), x));
  return hn::IfThenElse(hn::And(hn::Gt(x, hn::Zero(d)), hn::IsFinite(x)), hn::Log(d, x), at_edge);
}

template <class D, class V>
HWY_INLINE V full_log1p(D d, V x) {
  // The quotient undoes the rounding of 1 + x.
  const V one = hn::Set(d, 1);
  const V sum = hn::Add(one, x);
  const V undo = hn::IfThenElse(hn::IsFinite(x), hn::Div(x, hn::Sub(sum, one)), one);
  return hn::IfThenElse(hn::Eq(sum, one), x, hn::Mul(full_log(d, sum), undo));
}

/// out = opcode(a, b), on aligned whole vectors. `out` may be either operand. An opcode with no
/// case here is evaluated one entry at a time. One of three operands needs its forms in the
/// machine.
template <class T>
HWY_NOINLINE void apply_slowly(Opcode opcode, const T* a, const T* b, T* out, std::int64_t size) {
  const hn::ScalableTag<T> d;
  const auto each = [&](auto function) HWY_ATTR {
    for (std::int64_t i = 0; i < size; i += hn::MaxLanes(d)) {
      hn::Store(function(hn::Load(d, a + i)), d, out + i);
    }
  };
  switch (opcode) {
    case Opcode::exp: return each([d](auto x) HWY_ATTR { return full_exp(d, x); });
    case Opcode::log: return each([d](auto x) HWY_ATTR { return full_log(d, x); });
    case Opcode::log1p: return each([d](auto x) HWY_ATTR { return full_log1p(d, x); });
    case Opcode::tanh:
      return each([d](auto x) HWY_ATTR {
        return hn::IfThenElse(hn::IsNaN(x), x, hn::Tanh(d, zero_if_nan(x)));
      });
    case Opcode::sigmoid:
      return each([d](auto x) HWY_ATTR {
        return hn::Div(hn::Set(d, 1), hn::Add(hn::Set(d, 1), full_exp(d, hn::Neg(x))));
      });
    default:
      for (std::int64_t i = 0; i < size; ++i) out[i] = static_cast<T>(evaluate(opcode, a[i], b[i]));
  }
}

}  // namespace spiketrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
