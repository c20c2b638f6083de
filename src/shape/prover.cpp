#include "shape/prover.h"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <set>
#include <string>
#include <utility>

#include "shape/linear_system.h"
#include "spiketrace/base/error.h"

namespace spiketrace::symbolic {
namespace {

// Bounds on one proof: the facts examined over all its cases, the conditions consulted, and the
// products bounded in one case.
constexpr std::int64_t kMaxWork = 2048;
constexpr std::size_t kMaxAssumptions = 64;
constexpr std::size_t kMaxProducts = 16;

Formula at_least(const Polynomial& a, const Polynomial& b) {
  return Formula::compare(a, Relation::at_least, b);
}

Formula equal(const Polynomial& a, const Polynomial& b) {
  return Formula::compare(a, Relation::equal, b);
}

/// What an atom means, in terms of its operands.
Formula definition(const Atom& atom) {
  const Polynomial self = Polynomial::term({atom});
  if (atom.is_symbol()) return at_least(self, 0);
  const Polynomial& a = *atom.left;
  const Polynomial& b = *atom.right;
  if (atom.kind != Atom::Kind::quotient) {
    const Polynomial sign = atom.kind == Atom::Kind::maximum ? 1 : -1;
    return all_of({at_least(sign * self, sign * a), at_least(sign * self, sign * b),
                   any_of({equal(self, a), equal(self, b)})});
  }
  const Polynomial rest = a - b * self;
  if (b.constant()) return all_of({at_least(rest, 0), at_least(b - 1, rest)});
  // A divisor is never assumed to be nonzero: in that case nothing is known of the quotient.
  const Formula shrinks = any_of({all_of({at_least(self, 0), at_least(a, self)}),
                                  all_of({at_least(-1, self), at_least(self, a)})});
  return any_of({all_of({at_least(b, 1), at_least(rest, 0), at_least(b - 1, rest), shrinks}),
                 all_of({at_least(-1, b), at_least(0, rest), at_least(rest, b + 1)}), equal(b, 0)});
}

/// The expressions x - low and high - x, for each end of its range that `system` gives the unknown.
std::vector<Polynomial> margins(const LinearSystem& system, const Monomial& unknown) {
  const Range range = system.range(unknown);
  std::vector<Polynomial> result;
  if (range.low) result.push_back(Polynomial::term(unknown) - *range.low);
  if (range.high) result.push_back(*range.high - Polynomial::term(unknown));
  return result;
}

/// Ties a product x*y to its factors: the product of two margins is never negative, and is linear
/// in x*y, x and y (McCormick's envelope).
void bound_product(LinearSystem& system, const Monomial& product) {
  const Monomial head(product.begin(), product.end() - 1);
  const std::vector<Polynomial> last_margins = margins(system, {product.back()});
  for (const Polynomial& a : margins(system, head)) {
    for (const Polynomial& b : last_margins) system.add(a * b);
  }
  const bool is_square = head == Monomial{product.back()};
  if (is_square) system.add(Polynomial::term(product) - Polynomial::term(head));
}

/// Facts that hold together in one branch of the search.
class Case {
 public:
  void assume(const Formula& fact) {
    if (fact.kind() == Formula::Kind::all) {
      for (const Formula& part : fact.parts()) assume(part);
    } else if (fact.kind() == Formula::Kind::any) {
      choices_.push_back(fact);
    } else {
      assume(fact.left() - fact.right(), fact.relation());
    }
  }

  /// Whether every way of making the open choices ends in a contradiction.
  bool refute(std::int64_t& work_left) {
    if (work_left <= 0) return false;
    while (substitute_one()) {
    }
    define_atoms();
    work_left -= std::ssize(zero_) + std::ssize(nonnegative_) + std::ssize(choices_);
    if (is_infeasible()) return true;
    if (choices_.empty()) return false;

    const auto narrowest = std::ranges::min_element(
        choices_, {}, [](const Formula& choice) { return choice.parts().size(); });
    const Formula choice = std::move(*narrowest);
    choices_.erase(narrowest);
    return std::ranges::all_of(choice.parts(), [&](const Formula& option) {
      Case branch = *this;
      branch.assume(option);
      return branch.refute(work_left);
    });
  }

 private:
  void assume(const Polynomial& gap, Relation relation) {
    switch (relation) {
      case Relation::equal: zero_.push_back(gap); break;
      case Relation::unequal: assume(any_of({at_least(gap, 1), at_least(-1, gap)})); break;
      case Relation::less: nonnegative_.push_back(-gap - 1); break;
      case Relation::at_least: nonnegative_.push_back(gap); break;
      case Relation::greater: nonnegative_.push_back(gap - 1); break;
      case Relation::at_most: nonnegative_.push_back(-gap); break;
    }
  }

  /// Solves one equation for a symbol, and replaces that symbol everywhere.
  bool substitute_one() {
    for (const Polynomial& equation : zero_) {
      for (const auto& [monomial, scale] : equation.terms()) {
        if (monomial.size() != 1 || !monomial[0].is_symbol() || std::abs(scale) != 1) continue;
        const Polynomial value = Polynomial::term(monomial) - equation * scale;
        std::set<std::string> names;
        value.collect_symbols(names);
        if (!names.contains(monomial[0].name) && substitute(monomial[0].name, value)) return true;
      }
    }
    return false;
  }

  /// Declines if the result would be too large, or would divide by zero.
  bool substitute(const std::string& name, const Polynomial& value) {
    Case next;
    try {
      for (const Polynomial& each : zero_) next.assume(equal(each.substitute(name, value), 0));
      for (const Polynomial& each : nonnegative_)
        next.assume(at_least(each.substitute(name, value), 0));
      for (const Formula& each : choices_) next.assume(each.substitute(name, value));
      next.assume(at_least(value, 0));
    } catch (const ValueError&) {
      return false;
    }
    next.defined_ = std::move(defined_);
    *this = std::move(next);
    return true;
  }

  std::set<Monomial> monomials() const {
    std::set<Monomial> found;
    for (const auto* facts : {&zero_, &nonnegative_}) {
      for (const Polynomial& fact : *facts) {
        for (const auto& [monomial, scale] : fact.terms()) found.insert(monomial);
      }
    }
    return found;
  }

  void define_atoms() {
    for (bool grew = true; grew;) {
      grew = false;
      for (const Monomial& monomial : monomials()) {
        for (const Atom& atom : monomial) {
          if (!defined_.insert(atom).second) continue;
          assume(definition(atom));
          grew = true;
        }
      }
    }
  }

  bool is_infeasible() const {
    LinearSystem system;
    for (const Polynomial& fact : nonnegative_) system.add(fact);
    for (const Polynomial& fact : zero_) {
      system.add(fact);
      system.add(-fact);
    }
    if (system.is_infeasible()) return true;

    // In sorted order, a product comes after the shorter ones that it begins with.
    std::set<Monomial> products;
    for (Monomial product : monomials()) {
      for (; product.size() > 1; product.pop_back()) products.insert(product);
    }
    while (products.size() > kMaxProducts) products.erase(std::prev(products.end()));
    for (const Monomial& product : products) bound_product(system, product);
    return !products.empty() && system.is_infeasible();
  }

  std::vector<Polynomial> zero_, nonnegative_;
  std::vector<Formula> choices_;
  std::set<Atom> defined_;
};

/// The conditions linked to `claim` through shared symbols, up to the limit.
std::vector<const Formula*> relevant(const Formula& claim, const std::vector<Formula>& assumed) {
  std::set<std::string> reached;
  claim.collect_symbols(reached);
  std::vector<const Formula*> found;
  for (std::size_t before = 1; std::exchange(before, found.size()) != found.size();) {
    for (const Formula& condition : assumed) {
      if (found.size() == kMaxAssumptions) return found;
      std::set<std::string> names;
      condition.collect_symbols(names);
      const auto is_reached = [&](const std::string& name) { return reached.contains(name); };
      if (std::ranges::none_of(names, is_reached) || std::ranges::count(found, &condition) > 0)
        continue;
      found.push_back(&condition);
      reached.merge(names);
    }
  }
  return found;
}

}  // namespace

bool is_impossible(const Formula& claim, const std::vector<Formula>& assumed) {
  if (const auto value = claim.constant()) return !*value;
  // Registering a statement settles it, however hard it is.
  if (std::ranges::count(assumed, !claim) > 0) return true;
  try {
    Case root;
    root.assume(claim);
    for (const Formula* condition : relevant(claim, assumed)) root.assume(*condition);
    std::int64_t work_left = kMaxWork;
    return root.refute(work_left);
  } catch (const ValueError&) {
    return false;  // a step overflowed or grew too large
  }
}

std::optional<bool> decide(const Formula& claim, const std::vector<Formula>& assumed) {
  if (is_impossible(!claim, assumed)) return true;
  if (is_impossible(claim, assumed)) return false;
  return std::nullopt;
}

}  // namespace spiketrace::symbolic
