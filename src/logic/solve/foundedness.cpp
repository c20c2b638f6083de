#include "logic/solve/foundedness.h"

#include <algorithm>
#include <utility>

namespace spiketrace::logic {

bool FoundednessTest::is_founded(const LocalView& view) {
  std::vector<Atom> suspects;
  for (const Modal& modal : local_.modals) {
    if (modal.is_supported && view.holds(modal)) suspects.push_back(modal.target);
  }
  for (std::size_t before = 0; !suspects.empty() && suspects.size() != before;) {
    before = suspects.size();
    std::vector<Literal> assumed;
    for (const Modal& modal : local_.modals) {
      const bool is_suspect = modal.is_supported && std::ranges::count(suspects, modal.target) > 0;
      assumed.insert(assumed.end(), {view.holds(modal) ? modal.atom : -modal.atom,
                                     is_suspect ? doubted(modal.atom) : -doubted(modal.atom)});
    }
    const std::vector<Atom> reached = models_.brave(assumed).value_or(std::vector<Atom>{});
    std::erase_if(suspects,
                  [&](Atom atom) { return std::ranges::count(reached, doubted(atom)) == 0; });
  }
  return suspects.empty();
}

const GroundProgram& FoundednessTest::build() {
  program_.atoms += 2 * local_.atoms;
  for (Atom atom = 1; atom <= local_.atoms; ++atom) {
    GroundRule may_doubt{.head = {doubted(atom)}, .is_choice = true};
    if (atom <= local_.objective_atoms()) may_doubt.body = {atom};
    if (atom > std::ssize(local_.inputs)) program_.rules.push_back(std::move(may_doubt));
    program_.rules.push_back({{firm(atom)}, {atom, -doubted(atom)}});
  }
  for (GroundRule rule : local_.rules) {
    if (rule.is_constraint()) continue;
    const std::vector<Atom> head = std::exchange(rule.head, {program_.add_atom()});
    std::vector<Literal> supports{rule.head[0], 0};
    for (const Atom atom : head) {
      if (!rule.is_choice) supports.push_back(-firm(atom));
    }
    for (const Atom atom : head) {
      supports[1] = doubted(atom);
      program_.rules.push_back({.body = supports});
    }
    for (Literal& literal : rule.body) literal = literal > 0 ? firm(literal) : literal;
    rule.is_choice = false;
    program_.rules.push_back(std::move(rule));
  }
  return program_;
}

}  // namespace spiketrace::logic
