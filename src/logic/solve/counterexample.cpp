#include "logic/solve/counterexample.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace spiketrace::logic {
namespace {

/// Rules with one head each, which is 0 for a constraint.
std::vector<GroundRule> following(const GroundProgram& program,
                                  const std::vector<bool>& belief_set) {
  std::vector<GroundRule> rules;
  for (const GroundRule& rule : program.rules) {
    std::vector<Atom> heads;
    std::ranges::copy_if(rule.head, std::back_inserter(heads),
                         [&](Atom atom) { return belief_set[atom]; });
    if (!rule.is_choice && heads.empty()) heads = {rule.head.empty() ? 0 : rule.head[0]};
    for (const Atom head : heads) {
      GroundRule& one =
          rules.emplace_back(GroundRule{{head}, rule.body, false, rule.weights, rule.bound});
      for (const Atom other : rule.head) {
        if (!rule.is_choice && other != head) conjoin(one, -other);
      }
    }
  }
  return rules;
}

bool has_odd_cycle(Atom atoms, const std::vector<GroundRule>& rules) {
  const std::vector<std::int32_t> ranks = rank_atoms(atoms, rules, true);
  std::vector<std::vector<Literal>> needs(atoms + 1);
  for (const GroundRule& rule : rules) {
    std::ranges::copy_if(rule.body, std::back_inserter(needs[rule.head[0]]), [&](Literal literal) {
      return ranks[std::abs(literal)] == ranks[rule.head[0]];
    });
  }
  // With no odd cycle, the atoms of each cycle have two sides, and only negation crosses over.
  std::vector<int> sides(atoms + 1);
  for (Atom root = 1; root <= atoms; ++root) {
    if (sides[root] != 0) continue;
    sides[root] = 1;
    for (std::vector<Atom> open{root}; !open.empty();) {
      const Atom atom = open.back();
      open.pop_back();
      for (const Literal literal : needs[atom]) {
        const int side = literal > 0 ? sides[atom] : -sides[atom];
        const int before = std::exchange(sides[std::abs(literal)], side);
        if (before == -side) return true;
        if (before == 0) open.push_back(std::abs(literal));
      }
    }
  }
  return false;
}

}  // namespace

bool add_counterexample(const GroundProgram& program, const std::vector<bool>& belief_set,
                        GroundProgram& generating) {
  std::vector<GroundRule> rules = following(program, belief_set);
  if (has_odd_cycle(program.atoms, rules)) return false;
  std::vector<Atom> copy(program.atoms + 1);
  for (Atom& atom : copy) atom = generating.add_atom();
  for (const Modal& modal : program.modals) copy[modal.atom] = modal.atom;
  for (GroundRule& rule : rules) {
    rule.head[0] = copy[rule.head[0]];
    rule.body = renumbered(std::move(rule.body), copy);
    generating.rules.push_back(std::move(rule));
  }
  const Atom is_void = copy[0];
  for (const Modal& modal : program.modals) {
    const int sign = modal.is_know ? 1 : -1;
    generating.rules.push_back({.body = {sign * modal.atom, -sign * copy[modal.target], -is_void}});
  }
  return true;
}

}  // namespace spiketrace::logic
