#include "logic/syntax/xlog_predicates.h"

#include <fmt/core.h>

#include <algorithm>

#include "logic/syntax/built_ins.h"

namespace spiketrace::logic::xlog {
namespace {

struct PredicateUse {
  const Term* atom;
  bool is_modal = false;
};

std::vector<PredicateUse> uses_in(const Module& module) {
  std::vector<PredicateUse> uses;
  for (const Clause& clause : module.clauses) {
    for (const Literal& literal : clause.body) {
      if (literal.has_atom()) uses.push_back({&literal.term, literal.is_modal()});
    }
  }
  for (const Term& query : module.queries) uses.push_back({&query});
  for (const Term& query : module.probability_queries) uses.push_back({&query});
  return uses;
}

bool has_list_argument(const Term& atom) {
  return std::ranges::any_of(atom.arguments, [](const Term& argument) {
    return argument.kind == Term::Kind::list || argument.kind == Term::Kind::cons;
  });
}

}  // namespace

std::set<std::string> defined_predicates(const Module& module) {
  std::set<std::string> defined;
  for (const Clause& clause : module.clauses) {
    if (clause.head) defined.insert(clause.head->predicate());
  }
  for (const FactTable& table : module.facts) defined.insert(table.predicate());
  for (const ChoiceOfAtoms& choice : module.choices) {
    for (const auto& [probability, atom] : choice.options) defined.insert(atom.predicate());
  }
  return defined;
}

void apply_unread_evidence(Module& module, Translation& out) {
  const auto has_options = [](const ChoiceOfAtoms& choice) { return !choice.options.empty(); };
  const auto reads_evidence = [](const PredicateUse& use) { return use.atom->text == "evidence"; };
  if ((std::ranges::none_of(module.choices, has_options) && out.probabilistic_rules.empty()) ||
      std::ranges::any_of(uses_in(module), reads_evidence))
    return;
  const std::set<std::string> defined = defined_predicates(module);
  for (Clause& clause : module.clauses) {
    if (!clause.head || clause.head->text != "evidence" || clause.head->arguments.empty()) continue;
    const std::vector<Term>& arguments = clause.head->arguments;
    if (!defined.contains(arguments[0].predicate())) continue;
    const std::string value = arguments.size() == 1 ? "true" : arguments[1].text;
    if (!clause.body.empty() || arguments.size() > 2 || (value != "true" && value != "false") ||
        !arguments[0].variables().empty()) {
      out.error(clause.position,
                "evidence is a fact about one ground atom, as in evidence(a(), true)");
      continue;
    }
    clause = evidence_clause(arguments[0], value == "true", clause.position);
  }
}

void refuse_unknown_built_ins(const Module& module, const ProgramOptions& options,
                              Translation& out) {
  const std::set<std::string> defined = defined_predicates(module);
  std::set<std::string> reported;
  for (const auto& [atom, is_modal] : uses_in(module)) {
    const std::string predicate = atom->predicate();
    const bool is_defined = defined.contains(predicate) || options.facts.contains(atom->text) ||
                            options.relations.contains(atom->text);
    const bool is_own = is_defined || module.declarations.contains(predicate);
    const auto refuse = [&, position = atom->position](const char* what) {
      out.error(position, fmt::format("{} {}; define it by facts or rules", predicate, what));
    };
    if (is_xlog_built_in(predicate) && !is_defined) {
      refuse("is a built-in of xlog, and is not supported here");
    } else if (is_xlog_built_in(predicate) && reported.insert(predicate).second) {
      out.warn(atom->position,
               fmt::format("{} is read as the program's own predicate, not as xlog's built-in; "
                           "rename it",
                           predicate));
    } else if (!is_own && is_prolog_built_in(predicate)) {
      refuse("is a built-in of Prolog, and is not supported");
    } else if (!is_own && !is_modal && has_list_argument(*atom)) {
      refuse("is defined nowhere, and is none of the built-ins on lists");
    }
  }
}

void warn_of_empty_predicates(const Module& module, Translation& out) {
  std::set<std::string> seen = defined_predicates(module);
  if (out.group) seen.insert("previous/1");
  for (const PredicateUse& use : uses_in(module)) {
    if (seen.insert(use.atom->predicate()).second)
      out.warn_of_empty(use.atom->position, use.atom->predicate());
  }
}

}  // namespace spiketrace::logic::xlog
