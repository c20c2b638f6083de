// Magic sets (Bancilhon, Maier, Sagiv and Ullman 1986) make a bottom-up grounder follow a query's
// constants, as Prolog would. A *demand* is a predicate with some of its arguments bound, and its
// magic predicate holds the values that are asked for. Each rule gets that as a guard, and passes
// the values on to the atoms of its body:
//
//     ?- reach(1, Y).                       magic_reach_bf(1).
//     reach(X, Z) :- e(X, Y), reach(Y, Z).  reach(X, Z) :- magic_reach_bf(X), e(X, Y), reach(Y, Z).
//                                           magic_reach_bf(Y) :- magic_reach_bf(X), e(X, Y).
//
// A predicate that is negated, aggregated or asked for with nothing bound stays *whole*, with all
// that it depends on. So no cycle through negation arises. Values pass only through atoms, and
// never through arithmetic, so grounding ends whenever it did before.

#include "logic/syntax/magic_sets.h"

#include <fmt/core.h>

#include <algorithm>

#include "logic/syntax/xlog_dependencies.h"

namespace spiketrace::logic::xlog {
namespace {

constexpr std::size_t kMostDemands = 10'000;
constexpr const char* kMagicPrefix = "__st_magic";

/// A predicate, and 'b' or 'f' for each argument that is bound or free.
using Demand = std::pair<std::string, std::string>;
using RulesByHead = std::map<std::string, std::vector<std::size_t>>;

std::string pattern_of(const Term& atom, const std::set<std::string>& bound) {
  std::string pattern;
  for (const Term& argument : atom.arguments) {
    const bool is_variable = argument.kind == Term::Kind::variable;
    const bool is_bound =
        is_variable ? bound.contains(argument.text) : argument.variables().empty();
    pattern += is_bound ? 'b' : 'f';
  }
  return pattern;
}

Term magic_atom(const Term& atom, const std::string& pattern) {
  Term magic{Term::Kind::compound, fmt::format("{}_{}_{}", kMagicPrefix, atom.text, pattern),
             atom.position};
  for (std::size_t k = 0; k < pattern.size(); ++k) {
    if (pattern[k] == 'b') magic.arguments.push_back(atom.arguments[k]);
  }
  return magic;
}

/// Follows the queries down, given the predicates that are whole.
class DemandFinder {
 public:
  DemandFinder(const Module& module, const RulesByHead& rules,
               const Dependencies::Predicates& whole)
      : module_(module), rules_(rules), whole_(whole) {
    for (const Term& query : module.queries) ask(query, {}, {});
    while (!pending_.empty() && demands.size() <= kMostDemands) {
      const Demand demand = std::move(pending_.back());
      pending_.pop_back();
      for (const std::size_t rule : rules.at(demand.first)) follow(rule, demand.second);
    }
  }

  std::set<Demand> demands;
  std::vector<Clause> magic_rules;
  /// By clause.
  std::map<std::size_t, std::vector<Term>> guards;
  /// If there are any, the search must be made again.
  Dependencies::Predicates also_whole;

 private:
  bool can_be_partial(const Term& atom) const {
    return rules_.contains(atom.predicate()) && !whole_.contains(atom.predicate());
  }

  void ask(const Term& atom, const std::set<std::string>& bound,
           const std::vector<Literal>& before) {
    if (!can_be_partial(atom)) return;
    const std::string pattern = pattern_of(atom, bound);
    if (pattern.find('b') == std::string::npos) {
      also_whole.insert(atom.predicate());
      return;
    }
    magic_rules.push_back({magic_atom(atom, pattern), before, atom.position});
    if (demands.emplace(atom.predicate(), pattern).second)
      pending_.emplace_back(atom.predicate(), pattern);
  }

  void follow(std::size_t rule, const std::string& pattern) {
    const Clause& clause = module_.clauses[rule];
    if (clause.has_aggregate()) also_whole.insert(clause.head->predicate());
    std::vector<const Term*> atoms;
    for (const Literal& literal : clause.body) {
      if (literal.is_positive_atom()) {
        atoms.push_back(&literal.term);
      } else if (literal.has_atom() && can_be_partial(literal.term)) {
        also_whole.insert(literal.term.predicate());
      }
    }
    std::vector<Literal> before;
    std::set<std::string> bound;
    const auto pass = [&](const Term& atom) {
      before.push_back({.term = atom});
      for (const std::string& name : atom.variable_names()) bound.insert(name);
    };
    pass(guards[rule].emplace_back(magic_atom(*clause.head, pattern)));
    while (!atoms.empty()) {
      auto next = std::ranges::find_if(atoms, [&](const Term* atom) {
        return pattern_of(*atom, bound).find('b') != std::string::npos;
      });
      if (next == atoms.end()) next = atoms.begin();
      ask(**next, bound, before);
      pass(**next);
      atoms.erase(next);
    }
  }

  const Module& module_;
  const RulesByHead& rules_;
  const Dependencies::Predicates& whole_;
  std::vector<Demand> pending_;
};

/// Elsewhere a rule that no query reads may still change the answer.
bool has_one_model(const Module& module, const Dependencies& dependencies) {
  const auto has_options = [](const ChoiceOfAtoms& choice) { return !choice.options.empty(); };
  if (std::ranges::any_of(module.choices, has_options)) return false;
  return std::ranges::none_of(module.clauses, [&](const Clause& clause) {
    return clause.option || std::ranges::any_of(clause.body, [&](const Literal& literal) {
             return literal.is_modal() || (literal.has_atom() && literal.is_negated &&
                                           dependencies.is_recursive(clause, literal.term));
           });
  });
}

void rewrite(const DemandFinder& found, const Dependencies::Predicates& partial, Module& module,
             std::vector<VariableTypes>& types) {
  for (std::size_t c = 0, count = types.size(); c < count; ++c) {
    const Clause& clause = module.clauses[c];
    if (clause.body.empty() || !clause.head || !partial.contains(clause.head->predicate()))
      continue;
    // A rule with no demand gets a guard that never holds, so that it is still checked.
    const std::vector<Term> guards = found.guards.contains(c)
                                         ? found.guards.at(c)
                                         : std::vector{Term{Term::Kind::compound, kMagicPrefix}};
    module.clauses[c].guard = guards[0];
    for (const Term& guard : std::span(guards).subspan(1)) {
      module.clauses.emplace_back(Clause(module.clauses[c])).guard = guard;
      types.push_back(VariableTypes(types[c]));
    }
  }
  std::ranges::copy(found.magic_rules, std::back_inserter(module.clauses));
  types.resize(module.clauses.size());
}

}  // namespace

const char* apply_magic_sets(Module& module, std::vector<VariableTypes>& types, Translation& out) {
  const Dependencies dependencies(module);
  if (!has_one_model(module, dependencies))
    return "the program has probabilities, inputs, modal literals or a cycle through negation";
  RulesByHead rules;
  Dependencies::Predicates whole;
  for (const Term& query : module.probability_queries) whole.insert(query.predicate());
  for (std::size_t c = 0; c < module.clauses.size(); ++c) {
    const Clause& clause = module.clauses[c];
    if (clause.head && !clause.body.empty()) rules[clause.head->predicate()].push_back(c);
    for (const Literal& literal : clause.body) {
      if (!clause.head && literal.has_atom()) whole.insert(literal.term.predicate());
    }
  }
  std::optional<DemandFinder> found;
  do {
    if (found) whole.merge(found->also_whole);
    whole = dependencies.with_needs(std::move(whole));
    found.emplace(module, rules, whole);
  } while (!found->also_whole.empty());
  if (found->demands.size() > kMostDemands) return "the queries bind arguments in too many ways";
  if (found->demands.empty()) return "no query gives a constant to rules that can use one";

  Dependencies::Predicates partial;
  for (const auto& [predicate, pattern] : found->demands) partial.insert(predicate);
  for (const auto& [predicate, clauses] : rules) {
    if (!out.lists_views() && !whole.contains(predicate)) partial.insert(predicate);
  }
  out.partial = dependencies.with_readers(std::move(partial));
  rewrite(*found, out.partial, module, types);
  return nullptr;
}

}  // namespace spiketrace::logic::xlog
