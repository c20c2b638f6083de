#include "logic/solve/proof_program.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace spiketrace::logic {
namespace {

class ProofWriter {
 public:
  ProofWriter(const GroundProgram& base, GroundProgram& out)
      : base_(base), out_(out), is_modal_(base.atoms + 1), blockers_(base.atoms + 1) {
    for (const Modal& modal : base.modals) is_modal_[modal.atom] = true;
    out.atoms = 2 * base.atoms;
    depths_ = depths_of_atoms(base.atoms, base.rules);
  }

  /// What says that `literal` is true in every belief set.
  Literal sure(Literal literal) const {
    return literal > 0 || is_modal_[-literal] ? literal : base_.atoms - literal;
  }

  void write() {
    std::vector<const GroundRule*> rules;
    for (const GroundRule& rule : base_.rules) rules.push_back(&rule);
    std::ranges::stable_sort(rules, std::greater(), [&](const GroundRule* rule) {
      return std::transform_reduce(rule->body.begin(), rule->body.end(), 0, std::ranges::max,
                                   [&](Literal literal) { return reach(*rule, literal); });
    });
    for (const GroundRule* rule : rules) {
      if (!rule->is_choice) write_consequences(*rule);
      if (rule->head.empty()) continue;
      const Literal blocked = write_blocked(*rule);
      for (const Atom atom : rule->head) blockers_[atom].push_back(blocked);
    }
    for (Atom atom = 1; atom <= base_.atoms; ++atom) {
      if (!is_modal_[atom]) out_.rules.push_back({{sure(-atom)}, std::move(blockers_[atom])});
    }
  }

 private:
  /// How long a chain of rules lies behind a literal. One on the head's own cycle leads nowhere.
  std::int32_t reach(const GroundRule& rule, Literal literal) const {
    const std::int32_t depth = depths_[std::abs(literal)];
    return rule.head.empty() || depth >= depths_[rule.head[0]] ? -1 : depth;
  }

  void write_consequences(GroundRule rule) {
    for (Literal& literal : rule.body) literal = sure(literal);
    // A disjunction makes no atom sure by itself.
    if (rule.head.size() <= 1) out_.rules.push_back(std::move(rule));
  }

  /// What says that the body of `rule` is false in every belief set.
  Literal write_blocked(const GroundRule& rule) {
    if (rule.weights.empty() && rule.body.size() == 1) return sure(-rule.body[0]);
    const Atom blocked = out_.add_atom();
    if (rule.weights.empty()) {
      std::vector<Literal> body = rule.body;
      std::ranges::stable_sort(body, std::greater(),
                               [&](Literal literal) { return reach(rule, literal); });
      for (const Literal literal : body) out_.rules.push_back({{blocked}, {sure(-literal)}});
      return blocked;
    }
    const std::int64_t spare = std::reduce(rule.weights.begin(), rule.weights.end()) - rule.bound;
    GroundRule too_few{.head = {blocked}, .weights = rule.weights, .bound = spare + 1};
    for (const Literal literal : rule.body) too_few.body.push_back(sure(-literal));
    out_.rules.push_back(std::move(too_few));
    return blocked;
  }

  const GroundProgram& base_;
  GroundProgram& out_;
  std::vector<bool> is_modal_;
  std::vector<std::int32_t> depths_;
  /// By atom: what blocks each of its rules.
  std::vector<std::vector<Literal>> blockers_;
};

}  // namespace

ProofProgram::ProofProgram(const GroundProgram& base) {
  ProofWriter writer(base, program);
  writer.write();
  for (const Modal& modal : base.modals) {
    // "possible a" is false just where "know not a" is true.
    const int sign = modal.is_know ? 1 : -1;
    const Goal goal{sign * modal.atom, writer.sure(sign * modal.target)};
    program.rules.push_back({.body = {goal.condition, -goal.proof}});
    program.rules.push_back({.body = {-goal.condition, goal.proof}});
    goals.push_back(goal);
  }
  program.modals = base.modals;
  program = with_free_modals(std::move(program));
}

}  // namespace spiketrace::logic
