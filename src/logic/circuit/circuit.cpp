#include "logic/circuit/circuit.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

namespace spiketrace::logic {
namespace {

void stratify(std::vector<GroundRule> rules, Circuit& circuit) {
  const std::vector<std::int32_t> ranks = rank_atoms(circuit.rows, rules, true);
  std::ranges::stable_sort(rules, {}, [&](const GroundRule& rule) { return ranks[rule.head[0]]; });
  std::int32_t last = -1;
  for (GroundRule& rule : rules) {
    const std::int32_t rank = ranks[rule.head[0]];
    if (std::exchange(last, rank) != rank) circuit.strata.emplace_back();
    circuit.strata.back().is_recursive |= std::ranges::any_of(
        rule.body, [&](Literal literal) { return ranks[std::abs(literal)] == rank; });
    circuit.strata.back().rules.push_back(std::move(rule));
  }
}

GroundRule with_head(GroundRule rule, Atom head) {
  rule.head = {head};
  rule.is_choice = false;
  return rule;
}

/// One rule for each head atom. A disjunct holds if the others do not, and a choice is left so.
std::vector<GroundRule> shifted(const GroundProgram& local) {
  std::vector<GroundRule> rules;
  for (const GroundRule& rule : local.rules) {
    if (rule.is_constraint()) rules.push_back(with_head(rule, 0));
    for (const Atom atom : rule.head) {
      GroundRule& one = rules.emplace_back(with_head(rule, atom));
      one.is_choice = rule.is_choice;
      for (const Atom other : rule.head) {
        if (!rule.is_choice && other != atom) conjoin(one, -other);
      }
    }
  }
  return rules;
}

bool is_head_cycle_free(const GroundProgram& local) {
  constexpr std::size_t kWidestDisjunction = 24;
  const auto is_disjunction = [](const GroundRule& rule) {
    return rule.head.size() > 1 && !rule.is_choice;
  };
  if (std::ranges::none_of(local.rules, is_disjunction)) return true;
  const std::vector<std::int32_t> ranks = rank_atoms(local.atoms, local.rules, false);
  for (const GroundRule& rule : local.rules) {
    if (!is_disjunction(rule)) continue;
    std::map<std::int32_t, Atom> on_cycle;
    for (const Atom atom : rule.head) {
      if (on_cycle.try_emplace(ranks[atom], atom).first->second != atom ||
          on_cycle.size() > kWidestDisjunction)
        return false;
    }
  }
  return true;
}

/// Writes `rule` as a decision diagram over its literals in turn.
void add_counter(const GroundRule& rule, Circuit& circuit, std::vector<GroundRule>& rules,
                 std::int64_t& room) {
  std::int64_t left = 0;
  for (const std::int64_t weight : rule.weights) left += weight;
  // The rows that are true where the literals from k on have at least each weight.
  std::map<std::int64_t, Atom> wanted{{rule.bound, rule.head[0]}};
  for (std::size_t k = 0; k < rule.body.size() && room > 0; ++k) {
    left -= rule.weights[k];
    std::map<std::int64_t, Atom> next;
    const auto add = [&](Atom head, std::vector<Literal> body, std::int64_t rest) {
      if (rest > left) return;
      if (rest > 0) body.push_back(next.contains(rest) ? next[rest] : next[rest] = ++circuit.rows);
      room -= 3;
      rules.push_back({{head}, std::move(body)});
    };
    for (const auto& [weight, row] : wanted) {
      add(row, {rule.body[k]}, weight - rule.weights[k]);
      add(row, {}, weight);
    }
    wanted = std::move(next);
  }
}

}  // namespace

std::optional<Circuit> model_circuit(const GroundProgram& local) {
  if (!is_head_cycle_free(local)) return std::nullopt;
  std::vector<GroundRule> rules = shifted(local), checks;
  const std::vector<std::int32_t> ranks = rank_atoms(local.atoms, rules, true);
  Circuit circuit{local.atoms};
  std::map<Atom, Atom> guesses;
  const auto guess = [&](Atom atom) {
    if (!guesses.contains(atom)) {
      guesses[atom] = ++circuit.rows;
      checks.insert(checks.end(), {{{0}, {atom, -circuit.rows}}, {{0}, {-atom, circuit.rows}}});
    }
    return guesses[atom];
  };
  for (GroundRule& rule : rules) {
    for (Literal& literal : rule.body) {
      if (literal < 0 && ranks[-literal] == ranks[rule.head[0]]) literal = -guess(-literal);
    }
    if (std::exchange(rule.is_choice, false)) conjoin(rule, guess(rule.head[0]));
  }
  circuit.guesses = static_cast<std::int32_t>(guesses.size());
  rules.insert(rules.end(), checks.begin(), checks.end());
  stratify(std::move(rules), circuit);
  return circuit;
}

Circuit bounds_circuit(const GroundProgram& local) {
  const Atom objective = local.objective_atoms();
  const std::vector<std::int32_t> ranks = rank_atoms(local.atoms, local.rules, true);
  Circuit circuit{local.atoms + objective + 1};
  const Atom always = circuit.rows;
  const auto upper = [&](Atom atom) { return atom > objective ? atom : local.atoms + atom; };
  std::vector<GroundRule> rules{{{always}}};
  for (const Atom input : local.inputs) rules.push_back({{upper(input)}});
  for (const GroundRule& rule : local.rules) {
    for (const Atom head : rule.is_constraint() ? std::vector{0} : rule.head) {
      GroundRule lower = with_head(rule, head), higher = with_head(rule, upper(head));
      for (std::size_t k = 0; k < rule.body.size(); ++k) {
        const Literal literal = rule.body[k];
        // Nothing is assumed of a negation on the head's own cycle.
        const bool is_cyclic = literal < 0 && ranks[-literal] == ranks[head];
        lower.body[k] = literal > 0 ? literal : is_cyclic ? -always : -upper(-literal);
        higher.body[k] = literal > 0 ? upper(literal) : is_cyclic ? always : literal;
      }
      if (!rule.is_choice && rule.head.size() <= 1) rules.push_back(std::move(lower));
      if (head != 0) rules.push_back(std::move(higher));
    }
  }
  for (const Modal& modal : local.modals) {
    rules.push_back({{0}, {modal.target, -modal.atom}});
    rules.push_back({{0}, {modal.atom, -upper(modal.target)}});
  }
  stratify(std::move(rules), circuit);
  return circuit;
}

std::optional<Circuit> without_weights(Circuit circuit, std::int64_t most_literals) {
  std::vector<GroundRule> rules;
  bool has_weights = false;
  for (const Circuit::Stratum& stratum : circuit.strata) {
    for (const GroundRule& rule : stratum.rules) {
      has_weights |= !rule.weights.empty();
      most_literals -= std::ssize(rule.body) + 1;
    }
  }
  if (has_weights) {
    for (const Circuit::Stratum& stratum : std::exchange(circuit.strata, {})) {
      for (const GroundRule& rule : stratum.rules)
        rule.weights.empty() ? rules.push_back(rule)
                             : add_counter(rule, circuit, rules, most_literals);
    }
    if (most_literals > 0) stratify(std::move(rules), circuit);
  }
  return most_literals > 0 ? std::optional(std::move(circuit)) : std::nullopt;
}

bool has_knowledge_cycle(const GroundProgram& local) {
  std::vector<Modal> links;
  std::ranges::copy_if(local.modals, std::back_inserter(links), &Modal::is_supported);
  if (links.empty()) return false;
  const std::vector<std::int32_t> ranks = rank_atoms(local.atoms, local.rules, false, links);
  return std::ranges::any_of(
      links, [&](const Modal& link) { return ranks[link.atom] == ranks[link.target]; });
}

}  // namespace spiketrace::logic
