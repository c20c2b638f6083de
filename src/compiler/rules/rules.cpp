#include "compiler/rules/rules.h"

#include <fmt/core.h>

#include "compiler/analysis/recurrence.h"

namespace spiketrace {

void add_trace_credit(Credit& credit) {
  using Factorization = RuleAxes::Factorization;
  const RuleAxes& rule = credit.rule;
  if (rule.is_bptt) return;
  for (std::size_t g = 0; g < credit.traced.groups.size(); ++g) {
    const Group& group = credit.traced.groups[g];
    Sites factorized, others;
    for (std::size_t s = 0; s < group.sites.size(); ++s) {
      // The exact trace of a bias or time constant costs no more than a factorized one.
      const bool factorizes = rule.factorization == Factorization::io_factorized &&
                              credit.node(group.sites[s])->op == Op::product;
      (factorizes ? factorized : others).push_back({group.sites[s], fmt::format("{}.{}", g, s)});
    }
    if (rule.signal == RuleAxes::Signal::modulatory) credit.modulate(group);
    if (!factorized.empty()) trace_factorized(credit, group, factorized);
    if (others.empty()) continue;
    if (rule.factorization == Factorization::random_projection) {
      trace_projected(credit, group, others);
    } else if (rule.scope == RuleAxes::Scope::sparse_n && !mixers_of(credit.step, group).empty()) {
      trace_neighbourhoods(credit, group, others);
    } else {
      trace_per_parameter(credit, group, others);
    }
  }
}

}  // namespace spiketrace
