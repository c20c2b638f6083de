#include "logic/circuit/compilation.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "logic/circuit/linear_system.h"

namespace spiketrace::logic {
namespace {

std::vector<std::int32_t> cases_in(const std::vector<std::int32_t>& order,
                                   const std::vector<Variable>& variables) {
  std::vector<std::int32_t> cases;
  for (const std::int32_t v : order)
    cases.push_back(static_cast<std::int32_t>(variables[v].size()));
  return cases;
}

}  // namespace

Compilation::Compilation(const Circuit& circuit, const std::vector<Variable>& variables,
                         const std::vector<std::int32_t>& times, std::vector<std::int32_t> order,
                         const std::atomic<bool>& is_stopped)
    : diagrams(cases_in(order, variables), is_stopped),
      circuit_(circuit),
      variables_(variables),
      times_(times),
      order_(std::move(order)) {
  const std::int64_t first_guess = std::ssize(variables) - circuit.guesses;
  for (const std::int32_t v : order_)
    guesses_above_.push_back(guesses_above_.back() + (v >= first_guess ? 1 : 0));
}

Compilation::Worlds Compilation::derive(const std::vector<Atom>& given) {
  Worlds worlds{std::vector(circuit_.rows + 1, kFalse)};
  set_inputs(worlds.rows);
  for (const Atom atom : given) worlds.rows[atom] = kTrue;
  for (const auto& [rules, is_recursive] : circuit_.strata) {
    if (!is_recursive) {
      derive_once(rules, worlds.rows);
    } else if (!derive_by_elimination(rules, worlds.rows)) {
      derive_fixpoint(rules, worlds.rows);
    }
  }
  worlds.stable = diagrams.without(kTrue, worlds.rows[0]);
  return worlds;
}

void Compilation::set_inputs(std::vector<Node>& rows) {
  for (std::int32_t level = 0; level < diagrams.levels(); ++level) {
    const Variable& cases = variables_[order_[level]];
    std::map<Atom, std::vector<std::size_t>> cases_of;
    for (std::size_t k = 0; k < cases.size(); ++k) {
      for (const Atom input : cases[k]) cases_of[input].push_back(k);
    }
    for (const auto& [input, holding] : cases_of) {
      diagrams.spend(std::ssize(cases));
      std::vector<Node> children(cases.size(), kFalse);
      for (const std::size_t k : holding) children[k] = kTrue;
      rows[input] = diagrams.make(level, children);
    }
  }
}

// Here and below, diagrams are combined from the bottom up. To add one on top leaves all the rest
// shared, and to add one at the bottom rebuilds it.
void Compilation::derive_once(const std::vector<GroundRule>& rules, std::vector<Node>& rows) {
  std::vector<Node> bodies;
  for (const GroundRule& rule : rules) bodies.push_back(body_of(rule, rows));
  std::ranges::stable_sort(bodies, std::greater(), [&](Node body) { return diagrams.level(body); });
  Node& head = rows[rules[0].head[0]];
  for (const Node body : bodies) head = diagrams.either(head, body);
}

/// Returns false if that does not suit the rules.
bool Compilation::derive_by_elimination(const std::vector<GroundRule>& rules,
                                        std::vector<Node>& rows) {
  std::vector<Atom> heads;
  std::unordered_map<Literal, std::size_t> places;
  for (const GroundRule& rule : rules) {
    if (places.try_emplace(rule.head[0]).second) heads.push_back(rule.head[0]);
  }
  std::ranges::stable_sort(heads, {}, [&](Atom atom) { return times_[atom]; });
  for (std::size_t k = 0; k < heads.size(); ++k) places[heads[k]] = k;
  std::vector<LinearEquation> equations(heads.size());
  for (GroundRule rule : rules) {
    const auto is_unknown = [&](Literal literal) { return places.contains(literal); };
    const auto unknown = std::ranges::find_if(rule.body, is_unknown);
    LinearEquation& equation = equations[places[rule.head[0]]];
    Node& sum = unknown == rule.body.end() ? equation.constant : equation.factors[places[*unknown]];
    const std::size_t unknowns = std::erase_if(rule.body, is_unknown);
    if (unknowns > (rule.weights.empty() ? 1 : 0)) return false;
    sum = diagrams.either(sum, body_of(rule, rows));
  }
  if (!is_narrow(equations)) return false;
  const std::vector<Node> values = least_solution(std::move(equations), diagrams);
  for (std::size_t k = 0; k < heads.size(); ++k) rows[heads[k]] = values[k];
  return true;
}

/// Sweeps outwards and back in turn, so that a path takes a sweep for each turn, and not each step.
void Compilation::derive_fixpoint(const std::vector<GroundRule>& rules, std::vector<Node>& rows) {
  std::vector<std::size_t> sweep(rules.size());
  std::iota(sweep.begin(), sweep.end(), 0);
  std::ranges::stable_sort(sweep, {}, [&](std::size_t r) { return times_[rules[r].head[0]]; });
  std::unordered_map<Literal, std::vector<std::size_t>> readers;
  for (const std::size_t r : sweep) {
    for (const Literal literal : rules[r].body) readers[literal].push_back(r);
  }
  std::vector<bool> is_stale(rules.size(), true);
  for (bool has_changed = true; std::exchange(has_changed, false); std::ranges::reverse(sweep)) {
    diagrams.spend(std::ssize(sweep));
    for (const std::size_t r : sweep) {
      if (!is_stale[r]) continue;
      is_stale[r] = false;
      const Atom head = rules[r].head[0];
      const Node grown = diagrams.either(rows[head], body_of(rules[r], rows));
      if (std::exchange(rows[head], grown) == grown) continue;
      has_changed = true;
      for (const std::size_t reader : readers[head]) is_stale[reader] = true;
    }
  }
}

Node Compilation::body_of(const GroundRule& rule, const std::vector<Node>& rows) {
  diagrams.spend(1);
  if (rule.weights.empty()) {
    std::vector<Literal> body = rule.body;
    std::ranges::sort(body, std::greater(), [&](Literal literal) {
      return std::pair(diagrams.level(rows[std::abs(literal)]), literal);
    });
    Node all = kTrue;
    for (const Literal literal : body)
      all = literal > 0 ? diagrams.both(all, rows[literal]) : diagrams.without(all, rows[-literal]);
    return all;
  }
  Terms terms;
  for (std::size_t k = 0; k < rule.body.size(); ++k) {
    const Node atom = rows[std::abs(rule.body[k])];
    terms.emplace_back(rule.body[k] > 0 ? atom : diagrams.without(kTrue, atom), rule.weights[k]);
  }
  std::ranges::sort(terms, {},
                    [&](const auto& term) { return std::pair(diagrams.level(term.first), term); });
  // An aggregate is ground to a rule for each of its values, all with the same terms.
  return at_least(rule.bound, std::reduce(rule.weights.begin(), rule.weights.end()), 0, terms,
                  sums_[terms]);
}

/// Where the terms from `first` on, which weigh `left` in all, reach `needed`.
Node Compilation::at_least(std::int64_t needed, std::int64_t left, std::size_t first,
                           const Terms& terms, PartialSums& known) {
  constexpr std::int64_t kEdgesPerEntry = 16;
  if (needed <= 0 || needed > left) return needed <= 0 ? kTrue : kFalse;
  if (const auto found = known.find({first, needed}); found != known.end()) return found->second;
  diagrams.spend(kEdgesPerEntry);
  const auto [literal, weight] = terms[first];
  const Node with_it = at_least(needed - weight, left - weight, first + 1, terms, known);
  const Node anyway = at_least(needed, left - weight, first + 1, terms, known);
  const Node result = diagrams.plus_product(anyway, literal, with_it);
  return known[{first, needed}] = result;
}

/// A guess that is not tested between `level` and the node can go either way.
Compilation::Projection Compilation::projected_below(std::int32_t level, Node node) {
  const Projection own = projected(node);
  const bool skips_guess = guesses_above_[diagrams.level(node)] > guesses_above_[level + 1];
  return {own.some, skips_guess ? own.some : own.several};
}

Compilation::Projection Compilation::projected(Node node) {
  const std::int32_t level = diagrams.level(node);
  if (guesses_above_[level] == guesses_above_.back()) return {node, kFalse};
  if (const auto found = projections_.find(node); found != projections_.end()) return found->second;
  const std::size_t cases = diagrams.children(node).size();
  diagrams.spend(static_cast<std::int64_t>(cases));
  std::vector<Node> some, several;
  for (std::size_t k = 0; k < cases; ++k) {
    const Projection below = projected_below(level, diagrams.children(node)[k]);
    some.push_back(below.some);
    several.push_back(below.several);
  }
  Projection made{};
  if (is_guess(level)) {
    made.some = diagrams.either(some[0], some[1]);
    made.several = diagrams.plus_product(diagrams.either(several[0], several[1]), some[0], some[1]);
  } else {
    made = {diagrams.make(level, some), diagrams.make(level, several)};
  }
  return projections_[node] = made;
}

bool compile_circuit(const Circuit& circuit, std::vector<Variable> variables,
                     const CompilationOptions& options, const Watch& watch,
                     const std::function<void(Compilation&)>& use) {
  // The work recurses once for each variable, or for each row.
  constexpr std::int64_t kMostRows = 1 << 21;
  constexpr std::int64_t kFirstBudget = 1 << 19, kGrowth = 8;
  if (circuit.rows > kMostRows) return false;
  for (Atom guess = circuit.rows - circuit.guesses + 1; guess <= circuit.rows; ++guess)
    variables.push_back({{}, {guess}});
  std::atomic<bool> is_stopped = false;
  bool has_succeeded = false;
  const auto try_orders = [&] {
    const std::vector<std::int32_t> times = derivation_times(circuit);
    std::vector<std::vector<std::int32_t>> orders = variable_orders(circuit, variables, times);
    // Upside down, a diagram takes longer to build, and may be smaller.
    for (std::size_t k = 0, count = orders.size(); options.tries_all_orders && k < count; ++k)
      std::ranges::reverse(orders.emplace_back(std::vector(orders[k])));
    const auto attempt = [&](std::size_t order, std::int64_t budget,
                             std::function<std::int64_t()> more) {
      Compilation compilation(circuit, variables, times, orders[order], is_stopped);
      compilation.diagrams.set_budget(budget, std::move(more));
      try {
        use(compilation);
        has_succeeded = true;
      } catch (const Diagrams::OverBudget&) {
        return;
      }
    };
    const auto attempt_others = [&](std::int64_t budget) {
      for (std::size_t order = 1; order < orders.size(); ++order) {
        if (!has_succeeded || options.tries_all_orders) attempt(order, budget, {});
      }
    };
    // The first order is most often the right one. So it only pauses, each time its budget grows,
    // while the others get a fraction of that.
    std::int64_t granted = std::min(kFirstBudget, options.budget);
    attempt(0, granted, [&] {
      attempt_others(granted / kGrowth);
      const std::int64_t more =
          has_succeeded ? 0 : std::min((kGrowth - 1) * granted, options.budget - granted);
      granted += more;
      return more;
    });
    if (!has_succeeded || options.tries_all_orders) attempt_others(granted);
  };
  watch.supervise(try_orders, [&] { is_stopped = true; }, false, kDeepStack);
  return has_succeeded;
}

}  // namespace spiketrace::logic
