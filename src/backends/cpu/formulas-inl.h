// The exponential, the logarithm and their kin, as sequences of plain vector operations.
//
// The interpreter and the code generator each include this file inside a namespace of their own,
// and supply `m`, whose methods either do an operation or record it. So the two give the same bits.
// Besides arithmetic, `m` has:
//
//   number(x), bits(n)    the same real, or the same pattern of bits, in every lane
//   lesser(a, b)          a < b ? a : b, and so b if either is NaN; likewise greater
//   if_greater(a, b, yes, no), if_equal(a, b, yes, no)
//   add_bits, and_bits, or_bits, shift_left, shift_right    on the lanes as unsigned integers

template <class T>
struct RealFormat {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  static constexpr bool kIsSingle = sizeof(T) == 4;
  static constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;
  static constexpr int kBias = std::numeric_limits<T>::max_exponent - 1;
  static constexpr Bits kSign = std::bit_cast<Bits>(T{-0.0});
  /// From here up, reals are one apart, so the lowest bits hold a whole number.
  static constexpr double kWhole = static_cast<double>(Bits{1} << kFractionBits);
  /// ln 2 in two parts, of which the first times any exponent is exact.
  static constexpr double kCoarseLn2 = kIsSingle ? 0x1.62e4p-1 : 0x1.62e42feep-1;
  static constexpr double kFineLn2 =
      kIsSingle ? std::numbers::ln2 - kCoarseLn2 : 0x1.a39ef35793c76p-33;
};

/// exp(x) = 2^n exp(r), with n whole and r small. Since the largest 2^n is no real, this holds half
/// of it, and the series is doubled.
template <class V>
struct ReducedPower {
  V half_power, r;
};

template <class T, class M, class V>
SPIKETRACE_FORMULA ReducedPower<V> reduce_power(M& m, V x) {
  using Format = RealFormat<T>;
  // Past these, the result is infinite, or is subnormal and so flushed.
  x = m.lesser(m.number(Format::kIsSingle ? 89 : 710), x);
  x = m.greater(m.number(Format::kIsSingle ? -87.5 : -708.5), x);
  // Adding this leaves the exponent's field of 2^(n - 1) in the lowest bits.
  const V rounder = m.number(1.5 * Format::kWhole + (Format::kBias - 1));
  const V rounded = m.multiply_add(x, m.number(std::numbers::log2e), rounder);
  const V n = m.subtract(rounded, rounder);
  const V coarse = m.subtract_product(n, m.number(Format::kCoarseLn2), x);
  const V r = m.subtract_product(n, m.number(Format::kFineLn2), coarse);
  return {m.template shift_left<Format::kFractionBits>(rounded), r};
}

/// 2 (exp(r) - 1) / r, by Taylor's series up to the term in r^degree of exp.
template <class M, class V>
SPIKETRACE_FORMULA V doubled_series(M& m, V r, int degree) {
  double factorial = 1;
  for (int k = 2; k <= degree; ++k) factorial *= k;
  V sum = m.number(2 / factorial);
#pragma GCC unroll 16
  for (int k = degree; k > 1; --k) {
    factorial /= k;
    sum = m.multiply_add(sum, r, m.number(2 / factorial));
  }
  return sum;
}

template <class T, class M, class V>
SPIKETRACE_FORMULA V exp_formula(M& m, V x) {
  const ReducedPower<V> reduced = reduce_power<T>(m, x);
  const V series = doubled_series(m, reduced.r, RealFormat<T>::kIsSingle ? 6 : 13);
  return m.multiply(m.multiply_add(series, reduced.r, m.number(2)), reduced.half_power);
}

/// 2^n (exp(r) - 1) + (2^n - 1), which loses nothing near 0, where n is 0.
template <class T, class M, class V>
SPIKETRACE_FORMULA V expm1_formula(M& m, V x) {
  const ReducedPower<V> reduced = reduce_power<T>(m, x);
  const V series = doubled_series(m, reduced.r, RealFormat<T>::kIsSingle ? 7 : 13);
  const V rise = m.multiply(series, reduced.r);
  const V base = m.multiply_add(reduced.half_power, m.number(2), m.number(-1));
  // Where the 1 no longer matters, 2^n alone may overflow before the result does.
  const V plain = m.multiply(m.add(rise, m.number(2)), reduced.half_power);
  return m.if_greater(x, m.number(64), plain, m.multiply_add(rise, reduced.half_power, base));
}

template <class T, class M, class V>
SPIKETRACE_FORMULA V sigmoid_formula(M& m, V x) {
  const V odds = exp_formula<T>(m, m.subtract(m.number(0), x));
  return m.divide(m.number(1), m.add(odds, m.number(1)));
}

template <class T, class M, class V>
SPIKETRACE_FORMULA V tanh_formula(M& m, V x) {
  using Format = RealFormat<T>;
  constexpr double kSaturated = 20;
  const V size = m.lesser(m.number(kSaturated), m.and_bits(x, m.bits(~Format::kSign)));
  const V rise = expm1_formula<T>(m, m.add(size, size));
  const V result = m.divide(rise, m.add(rise, m.number(2)));
  return m.or_bits(result, m.and_bits(x, m.bits(Format::kSign)));
}

/// x = 2^n (1 + f), with 1 + f within a factor of the root of 2 from 1. With s = f / (2 + f),
/// log(1 + f) = 2 (s + s^3 / 3 + s^5 / 5 + ...), and 2 s = f - s f.
template <class T, class M, class V>
SPIKETRACE_FORMULA V log_formula(M& m, V x) {
  using Format = RealFormat<T>;
  using Bits = typename Format::Bits;
  constexpr auto kLeast = std::bit_cast<Bits>(std::numbers::sqrt2_v<T> / 2);
  constexpr Bits kFraction = (Bits{1} << Format::kFractionBits) - 1;
  constexpr int kTerms = Format::kIsSingle ? 4 : 10;
  constexpr double kInfinite = std::numeric_limits<double>::infinity();

  const V shifted = m.add_bits(x, m.bits(std::bit_cast<Bits>(T{1}) - kLeast));
  const V field = m.template shift_right<Format::kFractionBits>(shifted);
  const V n = m.subtract(m.or_bits(field, m.number(Format::kWhole)),
                         m.number(Format::kWhole + Format::kBias));
  const V fraction = m.and_bits(shifted, m.bits(kFraction));
  const V f = m.subtract(m.add_bits(fraction, m.bits(kLeast)), m.number(1));
  const V s = m.divide(f, m.add(f, m.number(2)));
  const V square = m.multiply(s, s);
  V series = m.number(2.0 / (2 * kTerms + 1));
#pragma GCC unroll 16
  for (int k = kTerms - 1; k > 0; --k)
    series = m.multiply_add(series, square, m.number(2.0 / (2 * k + 1)));
  const V small = m.subtract_product(s, m.subtract_product(series, square, f), f);
  const V result = m.multiply_add(n, m.number(std::numbers::ln2), small);

  const V unless_positive = m.if_equal(x, m.number(0), m.number(-kInfinite),
                                       m.number(std::numeric_limits<double>::quiet_NaN()));
  const V if_positive = m.if_greater(m.number(kInfinite), x, result, x);
  return m.if_greater(x, m.number(0), if_positive, unless_positive);
}

template <class T, class M, class V>
SPIKETRACE_FORMULA V log1p_formula(M& m, V x) {
  const V one = m.number(1);
  const V sum = m.add(x, one);
  // The quotient undoes the rounding of the sum.
  const V quotient = m.divide(x, m.subtract(sum, one));
  const V undo = m.if_greater(m.number(std::numeric_limits<double>::infinity()), x, quotient, one);
  return m.if_equal(sum, one, x, m.multiply(log_formula<T>(m, sum), undo));
}

/// Calls `use(formula)` if the opcode has one, and says whether it has.
template <class T, class M, class V, class Use>
SPIKETRACE_FORMULA bool with_formula(Opcode opcode, const Use& use) {
  switch (opcode) {
    case Opcode::exp: use.template operator()<exp_formula<T, M, V>>(); return true;
    case Opcode::expm1: use.template operator()<expm1_formula<T, M, V>>(); return true;
    case Opcode::log: use.template operator()<log_formula<T, M, V>>(); return true;
    case Opcode::log1p: use.template operator()<log1p_formula<T, M, V>>(); return true;
    case Opcode::sigmoid: use.template operator()<sigmoid_formula<T, M, V>>(); return true;
    case Opcode::tanh: use.template operator()<tanh_formula<T, M, V>>(); return true;
    default: return false;
  }
}
