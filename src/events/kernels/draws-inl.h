// Counter-based random numbers. Highway includes this file once for each instruction set.
//
// A generated matrix must be the same everywhere, so these use only integer operations and the
// float operations that IEEE 754 rounds exactly: no fused multiply-add, and no library function.

#include <numbers>

#include "events/kernels/kernels.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace spiketrace::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats{};
constexpr hn::ScalableTag<std::uint32_t> kWords{};
constexpr hn::ScalableTag<std::int32_t> kIntegers{};
using Floats = hn::Vec<hn::ScalableTag<float>>;

/// 24 random bits for each counter from `first` on. The key's halves enter at different rounds, so
/// that two keys never give shifted copies of one sequence.
HWY_INLINE auto random_bits(std::uint64_t key, std::uint32_t first) {
  const auto round = [](auto x, std::uint32_t odd) HWY_ATTR {
    return hn::Mul(hn::Xor(x, hn::ShiftRight<15>(x)), hn::Set(kWords, odd));
  };
  auto x = hn::Add(hn::Iota(kWords, 0), hn::Set(kWords, first + static_cast<std::uint32_t>(key)));
  x = hn::Add(round(x, 0x9e3779b1), hn::Set(kWords, static_cast<std::uint32_t>(key >> 32)));
  return hn::BitCast(kIntegers, hn::ShiftRight<8>(round(round(x, 0x85ebca6b), 0xc2b2ae35)));
}

HWY_INLINE Floats uniform_draws(std::uint64_t key, std::uint32_t first) {
  return hn::Mul(hn::ConvertTo(kFloats, random_bits(key, first)), hn::Set(kFloats, 0x1p-24F));
}

HWY_INLINE Floats polynomial(Floats, float constant) { return hn::Set(kFloats, constant); }
template <class... Higher>
HWY_INLINE Floats polynomial(Floats x, float constant, Higher... higher) {
  return hn::Add(hn::Set(kFloats, constant), hn::Mul(x, polynomial(x, higher...)));
}

/// -log(u), with u uniform. Writing u as 2^e m with m near 1, log(m) is 2 atanh((m - 1) / (m + 1)).
HWY_INLINE Floats exponential_draws(std::uint64_t key, std::uint32_t first) {
  constexpr std::int32_t kRootOfHalf = 0x3f3504f3;
  const auto odd = hn::Or(random_bits(key, first), hn::Set(kIntegers, 1));
  const auto bits = hn::BitCast(kIntegers, hn::ConvertTo(kFloats, odd));
  const auto e = hn::ShiftRight<23>(hn::Sub(bits, hn::Set(kIntegers, kRootOfHalf)));
  const Floats m = hn::BitCast(kFloats, hn::Sub(bits, hn::ShiftLeft<23>(e)));
  const Floats s = hn::Div(hn::Sub(m, hn::Set(kFloats, 1)), hn::Add(m, hn::Set(kFloats, 1)));
  const Floats log_m = hn::Mul(s, polynomial(hn::Mul(s, s), 2, 2.F / 3, 2.F / 5, 2.F / 7));
  const Floats halvings = hn::ConvertTo(kFloats, hn::Sub(hn::Set(kIntegers, 24), e));
  return hn::Sub(hn::Mul(halvings, hn::Set(kFloats, std::numbers::ln2_v<float>)), log_m);
}

inline void draw_gaps(std::uint64_t key, std::uint32_t first, float scale, std::uint32_t* gaps) {
  for (std::uint32_t i = 0; i < kDraws; i += hn::MaxLanes(kFloats)) {
    const Floats gap = hn::Mul(exponential_draws(key, first + i), hn::Set(kFloats, scale));
    const auto whole = hn::ConvertTo(kIntegers, hn::Min(gap, hn::Set(kFloats, 0x1p31F)));
    hn::StoreU(hn::BitCast(kWords, whole), kWords, gaps + i);
  }
}

inline void draw_uniform(std::uint64_t key, std::uint32_t first, float* out) {
  for (std::uint32_t i = 0; i < kDraws; i += hn::MaxLanes(kFloats)) {
    hn::StoreU(uniform_draws(key, first + i), kFloats, out + i);
  }
}

/// Box and Muller's method, with the sine of an angle within a quarter turn of 0.
inline void draw_normal(std::uint64_t key, std::uint32_t first, float* out) {
  for (std::uint32_t i = 0; i < kDraws; i += hn::MaxLanes(kFloats)) {
    const Floats half = exponential_draws(key, first + i);
    const Floats angle = hn::Mul(hn::Sub(uniform_draws(~key, first + i), hn::Set(kFloats, 0.5F)),
                                 hn::Set(kFloats, std::numbers::pi_v<float>));
    const Floats sine = hn::Mul(angle, polynomial(hn::Mul(angle, angle), 1, -1.F / 6, 1.F / 120,
                                                  -1.F / 5040, 1.F / 362880, -1.F / 39916800));
    hn::StoreU(hn::Mul(hn::Sqrt(hn::Add(half, half)), sine), kFloats, out + i);
  }
}

}  // namespace spiketrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
