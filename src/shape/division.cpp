#include "shape/division.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "base/fail.h"
#include "shape/checked.h"
#include "shape/print.h"

namespace spiketrace::symbolic {
namespace {

/// Divides each coefficient, rounding toward zero.
Polynomial divide_terms(const Polynomial& a, std::int64_t divisor) {
  Polynomial::Terms terms = a.terms();
  for (auto& [monomial, scale] : terms) scale /= divisor;
  return Polynomial(std::move(terms));
}

Polynomial quotient_by_number(const Polynomial& a, std::int64_t divisor) {
  if (const auto value = a.constant()) return floor_divide(*value, divisor);

  // (d*x + y) // d = x + y // d
  const Polynomial whole = divide_terms(a, divisor);
  if (whole != 0) return whole + quotient_by_number(a - whole * divisor, divisor);

  // (g*x + k) // (g*d) = (x + k // g) // d
  std::int64_t common = divisor;
  for (const auto& [monomial, scale] : a.terms()) {
    if (!monomial.empty()) common = std::gcd(common, scale);
  }
  if (common > 1) {
    const std::int64_t offset = a.coefficient({});
    return quotient_by_number(divide_terms(a - offset, common) + floor_divide(offset, common),
                              divisor / common);
  }

  // (x // c + y) // d = (x + c*y) // (c*d)
  for (const auto& [monomial, scale] : a.terms()) {
    if (scale != 1 || monomial.size() != 1 || monomial[0].kind != Atom::Kind::quotient) continue;
    if (const auto inner = monomial[0].right->constant()) {
      return quotient_by_number(*monomial[0].left + (a - Polynomial::term(monomial)) * *inner,
                                checked_multiply(*inner, divisor));
    }
  }
  return Polynomial::atom(Atom::Kind::quotient, a, divisor);
}

/// The first term of `a` that the leading term of `b` divides, so divided; 0 if there is none.
Polynomial long_division_step(const Polynomial& a, const Polynomial& b) {
  const auto& [lead, lead_scale] = *b.terms().begin();
  for (const auto& [monomial, scale] : a.terms()) {
    if (scale % lead_scale != 0 || !std::ranges::includes(monomial, lead)) continue;
    Monomial rest;
    std::ranges::set_difference(monomial, lead, std::back_inserter(rest));
    return Polynomial::term(rest, scale / lead_scale);
  }
  return 0;
}

Polynomial quotient_by_expression(const Polynomial& a, const Polynomial& b) {
  Polynomial whole;
  Polynomial rest = a;
  for (Polynomial step; (step = long_division_step(rest, b)) != 0;) {
    whole = whole + step;
    rest = rest - step * b;
  }
  if (rest == 0) return whole;
  // An inexact division by a sum would leave more behind than it took out.
  if (b.terms().size() > 1) return Polynomial::atom(Atom::Kind::quotient, a, b);
  return whole + Polynomial::atom(Atom::Kind::quotient, rest, b);
}

}  // namespace

Polynomial quotient(const Polynomial& a, const Polynomial& b) {
  if (b == 0) fail("cannot divide the size {} by zero; use a divisor other than 0", print(a));
  if (b.terms().begin()->second < 0) return quotient(-a, -b);
  const auto divisor = b.constant();
  return divisor ? quotient_by_number(a, *divisor) : quotient_by_expression(a, b);
}

}  // namespace spiketrace::symbolic
