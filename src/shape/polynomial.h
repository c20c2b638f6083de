#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "spiketrace/shape/tracing_bool.h"

namespace spiketrace::symbolic {

/// The most terms and factors, and the deepest nesting, of one expression or statement.
inline constexpr std::size_t kMaxWeight = 512;
inline constexpr int kMaxDepth = 16;
void check_limits(std::size_t weight, int depth);

class Polynomial;

/// What multiplying out cannot take apart: a symbol, or an operation on two polynomials.
struct Atom {
  enum class Kind { symbol, quotient, minimum, maximum };

  Kind kind = Kind::symbol;
  std::string name;
  std::shared_ptr<const Polynomial> left, right;

  bool is_symbol() const { return kind == Kind::symbol; }
  std::strong_ordering operator<=>(const Atom& other) const;
  bool operator==(const Atom& other) const { return std::is_eq(*this <=> other); }
};

/// A sorted product of atoms. The empty product is 1.
using Monomial = std::vector<Atom>;

struct HighestDegreeFirst {
  bool operator()(const Monomial& a, const Monomial& b) const {
    return a.size() != b.size() ? a.size() > b.size() : a < b;
  }
};

/// The normal form of an integer expression: nonzero coefficients on distinct monomials.
class Polynomial {
 public:
  using Terms = std::map<Monomial, std::int64_t, HighestDegreeFirst>;

  Polynomial(std::int64_t constant = 0);
  explicit Polynomial(Terms terms);
  static Polynomial term(const Monomial& monomial, std::int64_t coefficient = 1);
  static Polynomial symbol(const std::string& name);
  /// The atom as it stands. quotient(), minimum() and maximum() simplify first.
  static Polynomial atom(Atom::Kind kind, const Polynomial& left, const Polynomial& right);

  const Terms& terms() const { return terms_; }
  std::int64_t coefficient(const Monomial& monomial) const;
  /// The value, if there are no atoms.
  std::optional<std::int64_t> constant() const;
  std::size_t weight() const { return weight_; }

  void collect_symbols(std::set<std::string>& names) const;
  Polynomial substitute(const std::string& name, const Polynomial& value) const;
  std::int64_t evaluate(const Bindings& sizes) const;

  bool operator==(const Polynomial& other) const { return terms_ == other.terms_; }

 private:
  Terms terms_;
  std::size_t weight_ = 0;
  int depth_ = 0;
};

Polynomial operator+(const Polynomial& a, const Polynomial& b);
Polynomial operator-(const Polynomial& a, const Polynomial& b);
Polynomial operator-(const Polynomial& a);
Polynomial operator*(const Polynomial& a, const Polynomial& b);
Polynomial minimum(const Polynomial& a, const Polynomial& b);
Polynomial maximum(const Polynomial& a, const Polynomial& b);

}  // namespace spiketrace::symbolic
