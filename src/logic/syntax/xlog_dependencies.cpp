#include "logic/syntax/xlog_dependencies.h"

#include "base/components.h"

namespace spiketrace::logic::xlog {

Dependencies::Dependencies(const Module& module) {
  const auto index = [&](const Term& atom) {
    const auto [entry, is_new] = indices_.try_emplace(atom.predicate(), names_.size());
    if (is_new) names_.push_back(entry->first);
    needs_.resize(names_.size());
    readers_.resize(names_.size());
    return entry->second;
  };
  for (const Clause& clause : module.clauses) {
    for (const Literal& literal : clause.body) {
      if (!clause.head || !literal.has_atom()) continue;
      const std::int32_t needed = index(literal.term);
      const std::int32_t head = index(*clause.head);
      needs_[head].push_back(needed);
      if (!literal.is_modal()) readers_[needed].push_back(head);
    }
  }
  cycle_.resize(needs_.size());
  for (const std::vector<std::int32_t>& members : strong_components(needs_)) {
    for (const std::int32_t member : members) cycle_[member] = members[0];
  }
}

bool Dependencies::is_recursive(const Clause& clause, const Term& atom) const {
  return clause.head &&
         cycle_[indices_.at(clause.head->predicate())] == cycle_[indices_.at(atom.predicate())];
}

Dependencies::Predicates Dependencies::closure(Predicates predicates, const Edges& edges) const {
  std::vector<std::int32_t> pending;
  for (const std::string& predicate : predicates) {
    if (indices_.contains(predicate)) pending.push_back(indices_.at(predicate));
  }
  while (!pending.empty()) {
    const std::int32_t from = pending.back();
    pending.pop_back();
    for (const std::int32_t to : edges[from]) {
      if (predicates.insert(names_[to]).second) pending.push_back(to);
    }
  }
  return predicates;
}

}  // namespace spiketrace::logic::xlog
