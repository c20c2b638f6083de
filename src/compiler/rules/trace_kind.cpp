#include "compiler/rules/trace_kind.h"

#include <fmt/core.h>

#include <array>
#include <map>

#include "base/fail.h"
#include "compiler/analysis/recurrence.h"

namespace spiketrace {

const TraceKind& trace_kind_for(const RuleAxes& rule, const Step& step, const Group& group,
                                NodeId site) {
  // Behind a delay of its own, no synapse shares its input with another.
  if (step.graph[site].op == Op::delay) return kPerParameterTraces;
  // The exact trace of a bias or time constant costs no more than a factorized one.
  const bool is_matrix = step.graph[site].op == Op::product;
  if (rule.factorization == RuleAxes::Factorization::io_factorized && is_matrix)
    return kFactorizedTraces;
  if (rule.factorization == RuleAxes::Factorization::random_projection) return kProjectedTraces;
  if (rule.scope == RuleAxes::Scope::sparse_n && !group.mixers.empty()) return kNeighbourhoodTraces;
  return kPerParameterTraces;
}

void add_trace_credit(Credit& credit) {
  // The order decides how sums round, so it is fixed.
  constexpr std::array kInOrder{&kFactorizedTraces, &kProjectedTraces, &kNeighbourhoodTraces,
                                &kPerParameterTraces};
  for (std::size_t g = 0; g < credit.analysis.groups.size(); ++g) {
    const Group& group = credit.analysis.groups[g];
    std::map<const TraceKind*, Sites> sites;
    for (std::size_t s = 0; s < group.sites.size(); ++s) {
      if (group.frozen_sites.contains(group.sites[s])) continue;
      const TraceKind& kind = trace_kind_for(credit.rule, credit.step, group, group.sites[s]);
      sites[&kind].push_back({group.sites[s], fmt::format("{}.{}", g, s)});
    }
    if (credit.rule.signal == RuleAxes::Signal::modulatory) credit.modulate(group);
    for (const TraceKind* kind : kInOrder) {
      if (auto entry = sites.extract(kind)) kind->add_credit(credit, group, entry.mapped());
    }
    ensure(sites.empty(), "every kind of trace has its place in the order");
  }
}

}  // namespace spiketrace
