#include "shape/polynomial.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/fail.h"
#include "shape/checked.h"
#include "shape/division.h"
#include "shape/print.h"

namespace spiketrace::symbolic {
namespace {

void accumulate(Polynomial::Terms& terms, const Monomial& monomial, std::int64_t coefficient) {
  std::int64_t& sum = terms[monomial];
  sum = checked_add(sum, coefficient);
}

Polynomial extremum(Atom::Kind kind, const Polynomial& a, const Polynomial& b) {
  if (const auto gap = (a - b).constant())
    return (*gap > 0) == (kind == Atom::Kind::maximum) ? a : b;
  const bool ordered = a.constant() || b.constant() ? !a.constant() : a.terms() < b.terms();
  return ordered ? Polynomial::atom(kind, a, b) : Polynomial::atom(kind, b, a);
}

Polynomial substitute_in(const Atom& atom, const std::string& name, const Polynomial& value) {
  if (atom.is_symbol()) return atom.name == name ? value : Polynomial::term({atom});
  const Polynomial left = atom.left->substitute(name, value);
  const Polynomial right = atom.right->substitute(name, value);
  return atom.kind == Atom::Kind::quotient ? quotient(left, right)
                                           : extremum(atom.kind, left, right);
}

std::int64_t look_up(const std::string& name, const Bindings& sizes) {
  const auto found = sizes.find(name);
  if (found == sizes.end()) fail("the symbol '{}' has no value; bind it to a size", name);
  if (found->second < 0) {
    fail("the symbol '{}' is bound to {}; a symbol is a size, so bind it to 0 or more", name,
         found->second);
  }
  return found->second;
}

std::int64_t value_of(const Atom& atom, const Bindings& sizes) {
  if (atom.is_symbol()) return look_up(atom.name, sizes);
  const std::int64_t left = atom.left->evaluate(sizes);
  const std::int64_t right = atom.right->evaluate(sizes);
  if (atom.kind == Atom::Kind::minimum) return std::min(left, right);
  if (atom.kind == Atom::Kind::maximum) return std::max(left, right);
  if (right == 0) {
    fail("{} divides by zero; bind sizes for which {} is not 0", print(Polynomial::term({atom})),
         print(*atom.right));
  }
  return floor_divide(left, right);
}

}  // namespace

void check_limits(std::size_t weight, int depth) {
  if (weight > kMaxWeight) {
    fail(
        "a symbolic expression expands to {} terms and factors, and the limit is {}; simplify it "
        "or make some sizes static",
        weight, kMaxWeight);
  }
  if (depth > kMaxDepth) {
    fail(
        "a symbolic expression is nested more than {} deep, which is the limit; simplify it or "
        "make some sizes static",
        kMaxDepth);
  }
}

std::strong_ordering Atom::operator<=>(const Atom& other) const {
  if (kind != other.kind) return kind <=> other.kind;
  if (is_symbol()) return name <=> other.name;
  if (left == other.left && right == other.right) return std::strong_ordering::equal;
  const auto order = left->terms() <=> other.left->terms();
  return std::is_neq(order) ? order : right->terms() <=> other.right->terms();
}

Polynomial::Polynomial(std::int64_t constant) : Polynomial(Terms{{Monomial{}, constant}}) {}

Polynomial::Polynomial(Terms terms) : terms_(std::move(terms)) {
  std::erase_if(terms_, [](const auto& entry) { return entry.second == 0; });
  for (const auto& [monomial, scale] : terms_) {
    weight_ += 1 + monomial.size();
    for (const Atom& factor : monomial) {
      if (factor.is_symbol()) continue;
      weight_ += factor.left->weight_ + factor.right->weight_;
      depth_ = std::max({depth_, factor.left->depth_ + 1, factor.right->depth_ + 1});
    }
  }
  check_limits(weight_, depth_);
}

Polynomial Polynomial::term(const Monomial& monomial, std::int64_t coefficient) {
  return Polynomial(Terms{{monomial, coefficient}});
}

Polynomial Polynomial::symbol(const std::string& name) { return term({Atom{.name = name}}); }

Polynomial Polynomial::atom(Atom::Kind kind, const Polynomial& left, const Polynomial& right) {
  return term({Atom{.kind = kind,
                    .left = std::make_shared<Polynomial>(left),
                    .right = std::make_shared<Polynomial>(right)}});
}

std::int64_t Polynomial::coefficient(const Monomial& monomial) const {
  const auto found = terms_.find(monomial);
  return found == terms_.end() ? 0 : found->second;
}

std::optional<std::int64_t> Polynomial::constant() const {
  if (!terms_.empty() && !terms_.begin()->first.empty()) return std::nullopt;
  return coefficient({});
}

void Polynomial::collect_symbols(std::set<std::string>& names) const {
  for (const auto& [monomial, scale] : terms_) {
    for (const Atom& factor : monomial) {
      if (factor.is_symbol()) {
        names.insert(factor.name);
      } else {
        factor.left->collect_symbols(names);
        factor.right->collect_symbols(names);
      }
    }
  }
}

Polynomial Polynomial::substitute(const std::string& name, const Polynomial& value) const {
  Polynomial sum;
  for (const auto& [monomial, scale] : terms_) {
    Polynomial product = scale;
    for (const Atom& factor : monomial) product = product * substitute_in(factor, name, value);
    sum = sum + product;
  }
  return sum;
}

std::int64_t Polynomial::evaluate(const Bindings& sizes) const {
  std::int64_t sum = 0;
  for (const auto& [monomial, scale] : terms_) {
    std::int64_t product = scale;
    for (const Atom& factor : monomial)
      product = checked_multiply(product, value_of(factor, sizes));
    sum = checked_add(sum, product);
  }
  return sum;
}

Polynomial operator+(const Polynomial& a, const Polynomial& b) {
  Polynomial::Terms terms = a.terms();
  for (const auto& [monomial, scale] : b.terms()) accumulate(terms, monomial, scale);
  return Polynomial(std::move(terms));
}

Polynomial operator-(const Polynomial& a, const Polynomial& b) { return a + -b; }

Polynomial operator-(const Polynomial& a) {
  Polynomial::Terms terms = a.terms();
  for (auto& [monomial, scale] : terms) scale = -scale;
  return Polynomial(std::move(terms));
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  check_limits(a.terms().size() * b.terms().size(), 0);
  Polynomial::Terms terms;
  for (const auto& [left, left_scale] : a.terms()) {
    for (const auto& [right, right_scale] : b.terms()) {
      Monomial product;
      std::merge(left.begin(), left.end(), right.begin(), right.end(), std::back_inserter(product));
      accumulate(terms, product, checked_multiply(left_scale, right_scale));
    }
  }
  return Polynomial(std::move(terms));
}

Polynomial minimum(const Polynomial& a, const Polynomial& b) {
  return extremum(Atom::Kind::minimum, a, b);
}

Polynomial maximum(const Polynomial& a, const Polynomial& b) {
  return extremum(Atom::Kind::maximum, a, b);
}

}  // namespace spiketrace::symbolic
