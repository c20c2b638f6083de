#include "logic/ground/ground_program.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <unordered_map>

#include "base/components.h"

namespace spiketrace::logic {

Occurrences::Occurrences(const GroundProgram& program) : starts_(program.atoms + 3) {
  for (const GroundRule& rule : program.rules) {
    for (const Literal literal : rule.body) ++starts_[std::abs(literal) + 2];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  uses_.resize(starts_.back());
  for (std::int32_t r = 0; r < std::ssize(program.rules); ++r) {
    const GroundRule& rule = program.rules[r];
    for (std::size_t k = 0; k < rule.body.size(); ++k)
      uses_[starts_[std::abs(rule.body[k]) + 1]++] = {r, rule.body[k] > 0, rule.weight(k)};
  }
}

std::vector<bool> least_model(const GroundProgram& program, const Occurrences& occurrences,
                              std::vector<Atom> given, const std::function<bool(Atom)>& is_absent,
                              const std::vector<Modal>& links) {
  std::unordered_multimap<Atom, Atom> linked;
  for (const Modal& link : links) linked.emplace(link.target, link.atom);
  std::vector<std::int64_t> missing;
  for (const GroundRule& rule : program.rules) {
    missing.push_back(rule.needed());
    for (std::size_t k = 0; k < rule.body.size(); ++k)
      missing.back() -= rule.body[k] < 0 && is_absent(-rule.body[k]) ? rule.weight(k) : 0;
    if (missing.back() <= 0) given.insert(given.end(), rule.head.begin(), rule.head.end());
  }
  std::vector<bool> holds(program.atoms + 1);
  while (!given.empty()) {
    const Atom atom = given.back();
    given.pop_back();
    if (holds[atom]) continue;
    holds[atom] = true;
    for (auto [link, end] = linked.equal_range(atom); link != end; ++link)
      given.push_back(link->second);
    for (const auto& [r, is_positive, weight] : occurrences[atom]) {
      if (!is_positive || missing[r] <= 0) continue;
      missing[r] -= weight;
      if (missing[r] > 0) continue;
      given.insert(given.end(), program.rules[r].head.begin(), program.rules[r].head.end());
    }
  }
  return holds;
}

std::vector<std::int32_t> rank_atoms(Atom atoms, const std::vector<GroundRule>& rules,
                                     bool follows_negation, const std::vector<Modal>& links) {
  std::vector<std::vector<std::int32_t>> needs(atoms + 1);
  for (const GroundRule& rule : rules) {
    // A node for the rule keeps the edges linear in its size.
    const auto node =
        rule.head.size() == 1 ? rule.head[0] : static_cast<std::int32_t>(needs.size());
    if (rule.head.size() != 1) needs.emplace_back();
    for (const Atom atom : rule.head) {
      if (atom != node) needs[atom].push_back(node);
    }
    for (const Literal literal : rule.body) {
      if (literal > 0 || follows_negation) needs[node].push_back(std::abs(literal));
    }
  }
  for (const Modal& link : links) needs[link.atom].push_back(link.target);
  std::vector<std::int32_t> ranks(needs.size());
  std::int32_t rank = 0;
  for (const std::vector<std::int32_t>& members : strong_components(needs)) {
    for (const std::int32_t member : members) ranks[member] = rank;
    ++rank;
  }
  return ranks;
}

std::vector<std::int32_t> depths_of_atoms(Atom atoms, const std::vector<GroundRule>& rules) {
  const std::vector<std::int32_t> ranks = rank_atoms(atoms, rules, true);
  std::vector<std::pair<std::int32_t, const GroundRule*>> ranked;
  for (const GroundRule& rule : rules) {
    for (const Atom atom : rule.head) ranked.emplace_back(ranks[atom], &rule);
  }
  std::ranges::sort(ranked);
  std::vector<std::int32_t> by_rank(ranks.size());
  for (const auto& [rank, rule] : ranked) {
    for (const Literal literal : rule->body) {
      const std::int32_t below = ranks[std::abs(literal)];
      if (below != rank) by_rank[rank] = std::max(by_rank[rank], by_rank[below] + 1);
    }
  }
  std::vector<std::int32_t> depths(atoms + 1);
  for (Atom atom = 0; atom <= atoms; ++atom) depths[atom] = by_rank[ranks[atom]];
  return depths;
}

std::vector<Literal> renumbered(std::vector<Literal> literals, const std::vector<Atom>& numbers) {
  for (Literal& literal : literals) literal = renumbered(literal, numbers);
  return literals;
}

void conjoin(GroundRule& rule, Literal literal) {
  rule.body.push_back(literal);
  if (rule.weights.empty()) return;
  // Heavier than all the others together, so that the bound cannot be met without it.
  std::int64_t total = 1;
  for (const std::int64_t weight : rule.weights) total += weight;
  rule.weights.push_back(total);
  rule.bound += total;
}

GroundProgram with_free_modals(GroundProgram program) {
  for (const Modal& modal : program.modals)
    program.rules.push_back({.head = {modal.atom}, .is_choice = true});
  return program;
}

}  // namespace spiketrace::logic
