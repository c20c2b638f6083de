#include "shape/formula.h"

#include <algorithm>
#include <array>
#include <span>

namespace spiketrace::symbolic {
namespace {

struct RelationTraits {
  std::string_view spelling;
  Relation negated, mirrored;
  bool when_less, when_equal, when_greater;
};

const RelationTraits& traits(Relation relation) {
  using enum Relation;
  static constexpr std::array<RelationTraits, 6> kTraits{{
      {"==", unequal, equal, false, true, false},
      {"!=", equal, unequal, true, false, true},
      {"<", at_least, greater, true, false, false},
      {">=", less, at_most, false, true, true},
      {">", at_most, less, false, false, true},
      {"<=", greater, at_least, true, true, false},
  }};
  return kTraits[static_cast<std::size_t>(relation)];
}

bool holds(std::int64_t left, Relation relation, std::int64_t right) {
  if (left == right) return traits(relation).when_equal;
  return left < right ? traits(relation).when_less : traits(relation).when_greater;
}

}  // namespace

std::string_view spelling(Relation relation) { return traits(relation).spelling; }

Formula Formula::compare(const Polynomial& left, Relation relation, const Polynomial& right) {
  if (left.constant() && !right.constant()) return compare(right, traits(relation).mirrored, left);
  const std::int64_t left_offset = left.coefficient({});
  const std::int64_t right_offset = right.coefficient({});
  if (left - left_offset == right - right_offset) {
    return Formula(holds(left_offset, relation, right_offset));
  }
  Formula result(true);
  result.kind_ = Kind::comparison;
  result.left_ = left;
  result.relation_ = relation;
  result.right_ = right;
  result.weight_ = left.weight() + right.weight();
  check_limits(result.weight_, 0);
  return result;
}

Formula Formula::join(Kind kind, const std::vector<Formula>& parts) {
  const bool neutral = kind == Kind::all;
  Formula result(neutral);
  for (const Formula& part : parts) {
    if (part.constant() == !neutral) return part;
    for (const Formula& piece : part.kind_ == kind ? part.parts_ : std::span(&part, 1)) {
      if (std::ranges::count(result.parts_, piece) > 0) continue;
      result.parts_.push_back(piece);
      result.weight_ += piece.weight_;
      result.depth_ = std::max(result.depth_, piece.depth_ + 1);
    }
  }
  if (result.parts_.size() == 1) return result.parts_.front();
  check_limits(result.weight_, result.depth_);
  return result;
}

std::optional<bool> Formula::constant() const {
  if (kind_ == Kind::comparison || !parts_.empty()) return std::nullopt;
  return kind_ == Kind::all;
}

Formula Formula::operator!() const {
  if (kind_ == Kind::comparison) return compare(left_, traits(relation_).negated, right_);
  std::vector<Formula> negated;
  negated.reserve(parts_.size());
  for (const Formula& part : parts_) negated.push_back(!part);
  return join(kind_ == Kind::all ? Kind::any : Kind::all, negated);
}

void Formula::collect_symbols(std::set<std::string>& names) const {
  left_.collect_symbols(names);
  right_.collect_symbols(names);
  for (const Formula& part : parts_) part.collect_symbols(names);
}

Formula Formula::substitute(const std::string& name, const Polynomial& value) const {
  if (kind_ == Kind::comparison) {
    return compare(left_.substitute(name, value), relation_, right_.substitute(name, value));
  }
  std::vector<Formula> changed;
  changed.reserve(parts_.size());
  for (const Formula& part : parts_) changed.push_back(part.substitute(name, value));
  return join(kind_, changed);
}

bool Formula::evaluate(const Bindings& sizes) const {
  if (kind_ == Kind::comparison) {
    const std::int64_t left = left_.evaluate(sizes);
    return holds(left, relation_, right_.evaluate(sizes));
  }
  const auto is_true = [&](const Formula& part) { return part.evaluate(sizes); };
  return kind_ == Kind::all ? std::ranges::all_of(parts_, is_true)
                            : std::ranges::any_of(parts_, is_true);
}

}  // namespace spiketrace::symbolic
