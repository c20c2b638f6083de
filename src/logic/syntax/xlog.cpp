#include "logic/syntax/xlog.h"

#include <algorithm>

#include "base/fail.h"
#include "logic/syntax/given_facts.h"
#include "logic/syntax/magic_sets.h"
#include "logic/syntax/xlog_functions.h"
#include "logic/syntax/xlog_meta.h"
#include "logic/syntax/xlog_predicates.h"
#include "logic/syntax/xlog_rules.h"

namespace spiketrace::logic::xlog {
namespace {

void add_given_facts(const ProgramOptions& options, Module& module, Translation& out) {
  const auto declarations = [&](const std::string& name) {
    std::vector<FactColumns> declared;
    for (const auto& [predicate, declaration] : module.declarations) {
      if (predicate.starts_with(name + "/"))
        declared.push_back({declaration.names, declaration.types});
    }
    return declared;
  };
  for (FactTable& table : given_facts(options, Language::xlog, declarations, out))
    module.facts.push_back(std::move(table));
}

/// They go first among the choices, so that their types are checked too.
void add_inputs(const ProgramOptions& options, Module& module, Translation& out) {
  ChoiceOfAtoms& inputs = *module.choices.emplace(module.choices.begin());
  for (const std::string& input : options.inputs) {
    const std::vector<Term> atoms =
        parse_atoms(out.keep({"inputs", input.ends_with(')') ? input : input + "()"}), out);
    if (atoms.size() == 1) inputs.options.emplace_back(0, atoms[0]);
    if (atoms.size() > 1) out.error(atoms[1].position, "an input is one atom");
  }
}

/// With no query, each head of a modal rule counts as queried.
void add_default_queries(Module& module) {
  std::set<std::string> seen;
  for (const Clause& clause : module.clauses) {
    if (!clause.head || std::ranges::none_of(clause.body, &Literal::is_modal) ||
        !seen.insert(clause.head->predicate()).second)
      continue;
    Term& query = module.queries.emplace_back(*clause.head);
    for (std::size_t k = 0; k < query.arguments.size(); ++k)
      query.arguments[k] = {Term::Kind::variable, fmt::format("X{}", k), query.position};
  }
}

std::string ground_atom(const Term& atom, Translation& out) {
  for (const Term* variable : atom.variables())
    out.error(variable->position, "this atom must be ground; give a value, or bind it in a body");
  return atom.for_clingo();
}

void write_choices(const Module& module, Translation& out) {
  for (const auto& [unused, atom] : module.choices[0].options)
    out.add_input(ground_atom(atom, out), atom.position);
  for (const auto& [options, reading] : std::span(module.choices).subspan(1)) {
    Choice choice{.reading = reading};
    for (const auto& [probability, atom] : options)
      choice.options.push_back({ground_atom(atom, out), probability});
    out.add_choice(std::move(choice), options[0].second.position);
  }
}

/// They leave a world view partial, so they need the pragma unless no world view is listed.
void consider_magic_sets(const std::optional<Pragma>& pragma, Module& module,
                         std::vector<VariableTypes>& types, Translation& out) {
  if (pragma ? pragma->value == "off" : out.lists_views()) return;
  const char* obstacle = apply_magic_sets(module, types, out);
  if (obstacle != nullptr && pragma && pragma->value == "on")
    out.warn(pragma->position, fmt::format("the pragma magic_sets has no effect: {}", obstacle));
}

}  // namespace

Pragmas translate(const std::vector<Source>& sources, const ProgramOptions& options,
                  Translation& out) {
  Module module = load(sources, options.module_path, out);
  const bool is_single_model = options.semantics == "xlog";
  Pragmas pragmas = read_pragmas(module, is_single_model, out);
  add_given_facts(options, module, out);
  add_inputs(options, module, out);
  out.throw_errors();
  expand_functions(module, out);
  recognize_built_ins(module, options, out);
  refuse_unknown_built_ins(module, options, out);
  apply_unread_evidence(module, out);
  out.throw_errors();
  out.has_queries = !module.queries.empty() || !module.probability_queries.empty();
  if (module.queries.empty()) add_default_queries(module);
  std::vector<VariableTypes> types = check_types(module, out);
  warn_of_empty_predicates(module, out);
  out.has_checked_predicates = true;
  consider_magic_sets(pragmas.magic_sets, module, types, out);

  write_choices(module, out);
  for (FactTable& table : module.facts) out.add_facts(std::move(table));
  translate_rules(module, types,
                  !is_single_model                  ? Reading::epistemic
                  : pragmas.epistemic_mode == "g91" ? Reading::single_g91
                                                    : Reading::single_faeel,
                  out);
  return pragmas;
}

}  // namespace spiketrace::logic::xlog
