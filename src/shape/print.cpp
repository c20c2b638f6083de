#include "shape/print.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <vector>

#include "base/text.h"

namespace spiketrace::symbolic {
namespace {

struct Factor {
  std::string text;
  /// A // or %, which would swallow any sign or factor written before it.
  bool divides = false;
};

struct Summand {
  std::int64_t scale;
  std::vector<Factor> factors;
};

Factor division(const Atom& atom, std::string_view operation) {
  const auto& [lead, scale] = *atom.right->terms().begin();
  const bool bare_divisor =
      atom.right->terms().size() == 1 &&
      (lead.empty() || (scale == 1 && lead.size() == 1 && lead[0].kind != Atom::Kind::quotient));
  const auto operand = [](const Polynomial& value, bool bare) {
    return bare ? print(value) : fmt::format("({})", print(value));
  };
  return {fmt::format("{}{}{}", operand(*atom.left, atom.left->terms().size() == 1), operation,
                      operand(*atom.right, bare_divisor)),
          true};
}

Factor factor(const Atom& atom) {
  if (atom.is_symbol()) return {atom.name};
  if (atom.kind == Atom::Kind::quotient) return division(atom, "//");
  return {fmt::format("{}({},{})", atom.kind == Atom::Kind::minimum ? "min" : "max",
                      print(*atom.left), print(*atom.right))};
}

bool is_multiple(std::int64_t value, std::int64_t scale, std::int64_t of) {
  return value % of == 0 && value / of == scale;
}

/// The normal form spells a % b as a - b*(a // b). If `terms` has a multiple of that, with `atom`
/// as the quotient, takes it out.
std::optional<Summand> take_remainder(Polynomial::Terms& terms, const Atom& atom) {
  if (atom.kind != Atom::Kind::quotient || atom.right->terms().size() != 1) return std::nullopt;
  Polynomial::Terms pattern = atom.left->terms();
  auto [lead, lead_scale] = std::pair<Monomial, std::int64_t>(*atom.right->terms().begin());
  lead.insert(std::upper_bound(lead.begin(), lead.end(), atom), atom);
  pattern[lead] = -lead_scale;
  if (!terms.contains(lead)) return std::nullopt;

  const std::int64_t scale = terms[lead] / -lead_scale;
  for (const auto& [monomial, unit] : pattern) {
    if (!terms.contains(monomial) || !is_multiple(terms[monomial], scale, unit))
      return std::nullopt;
  }
  for (const auto& entry : pattern) terms.erase(entry.first);
  return Summand{scale, {division(atom, "%")}};
}

std::vector<Summand> summands(const Polynomial& polynomial) {
  std::vector<Summand> result;
  Polynomial::Terms terms = polynomial.terms();
  for (const auto& [monomial, scale] : polynomial.terms()) {
    for (const Atom& atom : monomial) {
      if (const auto found = take_remainder(terms, atom)) result.push_back(*found);
    }
  }
  for (const auto& [monomial, scale] : terms) {
    result.push_back({scale, {}});
    for (const Atom& atom : monomial) result.back().factors.push_back(factor(atom));
  }
  // n-m reads better than -m+n. The constant stays last.
  std::ranges::stable_partition(
      result, [](const Summand& summand) { return summand.scale > 0 && !summand.factors.empty(); });
  return result;
}

}  // namespace

std::string print(const Polynomial& polynomial) {
  std::string text;
  for (const auto& [scale, factors] : summands(polynomial)) {
    std::vector<std::string> parts;
    if (std::abs(scale) != 1 || factors.empty()) parts.push_back(std::to_string(std::abs(scale)));
    const bool alone = parts.empty() && factors.size() == 1 && (scale > 0 || !text.empty());
    for (const Factor& each : factors) {
      parts.push_back(each.divides && !alone ? fmt::format("({})", each.text) : each.text);
    }
    if (scale < 0 || !text.empty()) text += scale < 0 ? '-' : '+';
    text += join(parts, "*");
  }
  return text.empty() ? "0" : text;
}

std::string print(const Formula& formula) {
  if (const auto value = formula.constant()) return *value ? "True" : "False";
  if (formula.kind() == Formula::Kind::comparison) {
    return fmt::format("{}{}{}", print(formula.left()), spelling(formula.relation()),
                       print(formula.right()));
  }
  std::vector<std::string> parts;
  for (const Formula& part : formula.parts()) {
    parts.push_back(part.parts().empty() ? print(part) : fmt::format("({})", print(part)));
  }
  return join(parts, formula.kind() == Formula::Kind::all ? " and " : " or ");
}

}  // namespace spiketrace::symbolic
