#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace spiketrace::logic {

/// From 1. A literal is an atom, or minus the atom for its default negation.
using Atom = std::int32_t;
using Literal = std::int32_t;

/// With no head, and no choice, it is a constraint.
struct GroundRule {
  std::int64_t weight(std::size_t k) const { return weights.empty() ? 1 : weights[k]; }
  /// The weight of true literals that makes the body true.
  std::int64_t needed() const { return weights.empty() ? std::ssize(body) : bound; }
  bool is_constraint() const { return head.empty() && !is_choice; }

  std::vector<Atom> head;
  std::vector<Literal> body;
  bool is_choice = false;
  /// Empty for a conjunction.
  std::vector<std::int64_t> weights;
  std::int64_t bound = 0;

  auto operator<=>(const GroundRule&) const = default;
};

/// An atom that stands for "know target" or "possible target".
struct Modal {
  Atom atom = 0;
  Atom target = 0;
  bool is_know = true;
  /// Whether, under FAEEL, it rests on its target as a positive literal does.
  bool is_supported = false;

  auto operator<=>(const Modal&) const = default;
};

struct GroundProgram {
  Atom add_atom() { return ++atoms; }
  /// How many atoms are not modal. In a component's own program, they come first.
  Atom objective_atoms() const { return atoms - static_cast<Atom>(modals.size()); }

  Atom atoms = 0;
  std::vector<GroundRule> rules;
  std::vector<Modal> modals;
  /// Atoms with no rules, which worlds settle.
  std::vector<Atom> inputs;

  auto operator<=>(const GroundProgram&) const = default;
};

/// For each atom, the rules that have it in their bodies.
class Occurrences {
 public:
  struct Use {
    std::int32_t rule;
    bool is_positive;
    std::int64_t weight;
  };

  explicit Occurrences(const GroundProgram& program);
  std::span<const Use> operator[](Atom atom) const {
    return std::span(uses_).subspan(starts_[atom], starts_[atom + 1] - starts_[atom]);
  }

 private:
  std::vector<std::size_t> starts_;
  std::vector<Use> uses_;
};

/// All that the rules derive from `given`, by atom, taking every head atom of a rule that fires.
/// "not a" holds where `is_absent(a)`, and each of the `links` derives its atom from its target.
std::vector<bool> least_model(const GroundProgram& program, const Occurrences& occurrences,
                              std::vector<Atom> given, const std::function<bool(Atom)>& is_absent,
                              const std::vector<Modal>& links = {});

/// By atom, a number for its cycle of dependencies, which is above those of all that it needs.
std::vector<std::int32_t> rank_atoms(Atom atoms, const std::vector<GroundRule>& rules,
                                     bool follows_negation, const std::vector<Modal>& links = {});

/// By atom, the longest chain of rules that it depends on, in which a cycle counts as one link.
std::vector<std::int32_t> depths_of_atoms(Atom atoms, const std::vector<GroundRule>& rules);

/// With each atom a replaced by `numbers[a]`.
inline Literal renumbered(Literal literal, const std::vector<Atom>& numbers) {
  return literal < 0 ? -numbers[-literal] : numbers[literal];
}
std::vector<Literal> renumbered(std::vector<Literal> literals, const std::vector<Atom>& numbers);

/// Adds `literal` as a further condition.
void conjoin(GroundRule& rule, Literal literal);

/// The program in which modal atoms are free, so that assuming them gives a reduct.
GroundProgram with_free_modals(GroundProgram program);

}  // namespace spiketrace::logic
