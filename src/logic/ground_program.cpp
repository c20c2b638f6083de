#include "logic/ground_program.h"

#include <cstdlib>
#include <numeric>
#include <unordered_map>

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
      if (!is_positive || missing[r] <= 0 || (missing[r] -= weight) > 0) continue;
      given.insert(given.end(), program.rules[r].head.begin(), program.rules[r].head.end());
    }
  }
  return holds;
}

}  // namespace spiketrace::logic
