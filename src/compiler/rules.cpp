#include "compiler/rules.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"

namespace spiketrace {

Rule checked(Rule rule) {
  constexpr double kDefaultDecay = 0.9;
  constexpr std::int64_t kMaxWindow = 1 << 30;
  const std::vector<std::string> names{"d_rtrl", "pp_prop", "bptt"};
  if (std::ranges::count(names, rule.name) == 0) {
    fail("unknown rule '{}'; {}", rule.name, suggest(rule.name, names));
  }
  if (rule.window && (*rule.window < 1 || *rule.window > kMaxWindow)) {
    fail("window is {}; give from 1 to {} steps, or leave it out", *rule.window, kMaxWindow);
  }
  if (rule.window && rule.name == "bptt") {
    fail("window is {}, but bptt spans the whole sequence; leave it out, or choose d_rtrl",
         *rule.window);
  }
  if (rule.name == "pp_prop") {
    rule.decay = rule.decay.value_or(kDefaultDecay);
    if (!(*rule.decay >= 0 && *rule.decay < 1)) {
      fail("decay is {}; give a number from 0 up to, but not including, 1", *rule.decay);
    }
  } else if (rule.decay) {
    fail("decay is {}, but {} has none; leave it out, or choose pp_prop", *rule.decay, rule.name);
  }
  return rule;
}

void add_trace_credit(Credit& credit, const std::vector<Group>& groups) {
  if (credit.rule.name == "bptt") return;
  for (std::size_t g = 0; g < groups.size(); ++g) {
    std::vector<NamedSite> per_parameter;
    std::vector<NamedSite> factorized;
    for (std::size_t s = 0; s < groups[g].sites.size(); ++s) {
      const NodeId site = groups[g].sites[s];
      // The exact trace of a bias or time constant costs no more than a factorized one.
      const bool factorizes = credit.rule.name == "pp_prop" && credit.node(site)->op == Op::product;
      (factorizes ? factorized : per_parameter).push_back({site, fmt::format("{}.{}", g, s)});
    }
    if (!factorized.empty()) trace_factorized(credit, groups[g], factorized);
    if (!per_parameter.empty()) trace_per_parameter(credit, groups[g], per_parameter);
  }
}

}  // namespace spiketrace
