#include "logic/solve/goal_guide.h"

#include <cstdlib>

namespace spiketrace::logic {

GoalGuide::GoalGuide(const ProofProgram& proofs)
    : proofs_(proofs),
      is_modal_(proofs.program.atoms + 1),
      rules_of_(is_modal_.size()),
      needs_(is_modal_.size()),
      seen_at_(is_modal_.size()) {
  for (const Modal& modal : proofs.program.modals) is_modal_[modal.atom] = true;
  for (const GroundRule& rule : proofs.program.rules) {
    for (const Atom atom : rule.head) rules_of_[atom].push_back(&rule);
  }
}

Literal GoalGuide::decide(const Assignment& assignment) {
  const bool has_backtracked = assignment.level() != level_of_next_denial_;
  if (has_backtracked) {
    ++decisions_;
    level_of_next_denial_ = -1;
    for (const auto& [condition, proof] : proofs_.goals) {
      const Atom need = assignment.is_true(condition) ? need_of(proof, assignment) : kNothing;
      if (need > 0) return need;
    }
    next_to_deny_ = 0;
  }
  level_of_next_denial_ = assignment.level() + 1;
  const std::vector<Modal>& modals = proofs_.program.modals;
  for (; next_to_deny_ < modals.size(); ++next_to_deny_) {
    const Atom atom = modals[next_to_deny_].atom;
    if (!assignment.is_true(atom) && !assignment.is_true(-atom)) return -atom;
  }
  return 0;
}

Atom GoalGuide::need_of(Literal literal, const Assignment& assignment) {
  if (literal > 0 && seen_at_[literal] == decisions_) return needs_[literal];
  if (assignment.is_true(-literal)) return kImpossible;
  if (is_modal_[std::abs(literal)])
    return literal < 0 || assignment.is_true(literal) ? kNothing : literal;

  seen_at_[literal] = decisions_;
  needs_[literal] = kImpossible;  // It cannot prove itself.
  Atom best = kImpossible;
  for (const GroundRule* rule : rules_of_[literal]) {
    const Atom need = need_of(*rule, assignment);
    if (need == kNothing || best == kImpossible) best = need;
    if (best == kNothing) break;
  }
  return needs_[literal] = best;
}

Atom GoalGuide::need_of(const GroundRule& rule, const Assignment& assignment) {
  if (!rule.weights.empty()) return kNothing;  // Sums are left to the solver.
  Atom first = kNothing;
  for (const Literal literal : rule.body) {
    const Atom need = need_of(literal, assignment);
    if (need == kImpossible) return kImpossible;
    if (first == kNothing) first = need;
  }
  return first;
}

}  // namespace spiketrace::logic
