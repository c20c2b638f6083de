#include "logic/ground/grounding.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace spiketrace::logic {
namespace {

/// Those that queries and checks read once the program is solved.
void for_each_result(Grounding& grounding, auto&& visit) {
  for (auto* list : {&grounding.asked, &grounding.observed, &grounding.violations}) {
    for (Grounding::Hidden& hidden : *list) visit(hidden.atom);
  }
  for (std::vector<Grounding::Hidden>& rows : grounding.query_rows) {
    for (Grounding::Hidden& row : rows) visit(row.atom);
  }
  for (auto& [atom, position] : grounding.aggregated) visit(atom);
}

void for_each_literal(GroundProgram& program, auto&& visit) {
  for (GroundRule& rule : program.rules) {
    std::ranges::for_each(rule.head, visit);
    std::ranges::for_each(rule.body, visit);
  }
  for (Modal& modal : program.modals) {
    visit(modal.atom);
    visit(modal.target);
  }
  std::ranges::for_each(program.inputs, visit);
}

}  // namespace

std::string_view Grounding::keep(std::string_view name) {
  auto* const copy = static_cast<char*>(name_storage->allocate(name.size(), 1));
  std::ranges::copy(name, copy);
  return {copy, name.size()};
}

Atom Grounding::find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(named, name, {}, &Named::name);
  return found != named.end() && found->name == name ? found->atom : 0;
}

void merge_facts(const std::vector<bool>& facts, Grounding& grounding) {
  GroundProgram& program = grounding.program;
  std::vector<bool> is_mentioned(program.atoms + 1);
  for_each_literal(program, [&](Literal literal) { is_mentioned[std::abs(literal)] = true; });
  constexpr Atom kShared = 1;
  std::vector<Atom> numbers(program.atoms + 1, kShared);
  std::vector<GroundRule> fact_rules{{{kShared}}};
  program.atoms = kShared;
  for (std::size_t atom = 1; atom < numbers.size(); ++atom) {
    const bool is_fact = atom < facts.size() && facts[atom];
    if (is_fact && !is_mentioned[atom]) continue;
    numbers[atom] = program.add_atom();
    if (is_fact) fact_rules.push_back({{numbers[atom]}});
  }
  const auto renumber = [&](Literal& literal) { literal = renumbered(literal, numbers); };
  for_each_literal(program, renumber);
  for_each_result(grounding, renumber);
  for (Grounding::Named& named : grounding.named) renumber(named.atom);
  std::ranges::move(fact_rules, std::back_inserter(program.rules));
}

void drop_unqueried_rules(std::vector<Atom> also_wanted, Grounding& grounding) {
  GroundProgram& program = grounding.program;
  std::vector<Atom> pending = std::move(also_wanted);
  for_each_result(grounding, [&](Atom atom) { pending.push_back(atom); });
  std::vector<bool> is_modal(program.atoms + 1);
  for (const Modal& modal : program.modals) {
    is_modal[modal.atom] = true;
    pending.push_back(modal.target);
  }
  const std::vector<std::int32_t> ranks = rank_atoms(program.atoms, program.rules, true);
  const auto only_derives = [&](const GroundRule& rule) {
    return !rule.is_choice && rule.head.size() == 1 &&
           std::ranges::none_of(rule.body, [&](Literal literal) {
             return is_modal[std::abs(literal)] ||
                    (literal < 0 && ranks[-literal] == ranks[rule.head[0]]);
           });
  };
  const auto want = [&](const GroundRule& rule) {
    pending.insert(pending.end(), rule.head.begin(), rule.head.end());
    for (const Literal literal : rule.body) pending.push_back(std::abs(literal));
  };
  std::vector<std::vector<GroundRule*>> unwanted(program.atoms + 1);
  for (GroundRule& rule : program.rules)
    only_derives(rule) ? unwanted[rule.head[0]].push_back(&rule) : want(rule);
  while (!pending.empty()) {
    const Atom atom = pending.back();
    pending.pop_back();
    for (const GroundRule* rule : std::exchange(unwanted[atom], {})) want(*rule);
  }
  for (const std::vector<GroundRule*>& rules : unwanted) {
    for (GroundRule* rule : rules) *rule = {.is_choice = true};
  }
}

}  // namespace spiketrace::logic
