#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "shape/polynomial.h"

namespace spiketrace::symbolic {

enum class Relation { equal, unequal, less, at_least, greater, at_most };

std::string_view spelling(Relation relation);

/// Comparisons joined by "and" and "or". Negation is pushed down into the comparisons.
class Formula {
 public:
  /// True is `all` of no parts, and false is `any` of none.
  enum class Kind { comparison, all, any };

  explicit Formula(bool value) : kind_(value ? Kind::all : Kind::any) {}
  static Formula compare(const Polynomial& left, Relation relation, const Polynomial& right);
  static Formula join(Kind kind, const std::vector<Formula>& parts);

  Kind kind() const { return kind_; }
  const Polynomial& left() const { return left_; }
  Relation relation() const { return relation_; }
  const Polynomial& right() const { return right_; }
  const std::vector<Formula>& parts() const { return parts_; }
  /// The value, if there are no comparisons.
  std::optional<bool> constant() const;

  Formula operator!() const;
  void collect_symbols(std::set<std::string>& names) const;
  Formula substitute(const std::string& name, const Polynomial& value) const;
  bool evaluate(const Bindings& sizes) const;

  bool operator==(const Formula& other) const = default;

 private:
  Kind kind_;
  Polynomial left_, right_;
  Relation relation_ = Relation::equal;
  std::vector<Formula> parts_;
  std::size_t weight_ = 0;
  int depth_ = 0;
};

inline Formula all_of(const std::vector<Formula>& parts) {
  return Formula::join(Formula::Kind::all, parts);
}

inline Formula any_of(const std::vector<Formula>& parts) {
  return Formula::join(Formula::Kind::any, parts);
}

}  // namespace spiketrace::symbolic
