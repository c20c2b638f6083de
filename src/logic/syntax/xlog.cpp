#include "logic/syntax/xlog.h"

#include <algorithm>

#include "base/fail.h"
#include "logic/syntax/fact_rows.h"
#include "logic/syntax/xlog_predicates.h"
#include "logic/syntax/xlog_rules.h"

namespace spiketrace::logic::xlog {
namespace {

void add_csv_facts(const std::string& name, const std::filesystem::path& path, Module& module,
                   Translation& out) {
  std::vector<FactColumns> declared;
  for (const auto& [predicate, declaration] : module.declarations) {
    if (predicate.starts_with(name + "/"))
      declared.push_back({declaration.names, declaration.types});
  }
  for (const FactRow& row : read_fact_rows(out.keep(Source::read(path)), declared, out)) {
    const auto columns = std::ranges::find_if(
        declared, [&](const FactColumns& some) { return some.types.size() == row.size(); });
    const bool is_declared = columns != declared.end();
    Term fact{Term::Kind::compound, name, row[0].position};
    for (const auto& [text, position, is_quoted] : row) {
      const std::size_t k = fact.arguments.size();
      const std::optional<Number> number =
          is_declared && columns->holds_text(k) ? std::nullopt : parse_number(text);
      fact.arguments.push_back({number ? Term::Kind::number : Term::Kind::symbol,
                                text,
                                position,
                                {},
                                number.value_or(0.0)});
    }
    if (!is_declared && !declared.empty())
      out.error(
          fact.position,
          fmt::format("this row has {} cells, and the program declares {}/{}; make them agree",
                      row.size(), name, declared[0].types.size()));
    module.clauses.push_back({fact, {}, fact.position});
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

void require_ground(const Term& atom, Translation& out) {
  for (const Term* variable : atom.variables())
    out.error(variable->position, "this atom must be ground; give a value");
}

}  // namespace

Pragmas translate(const std::vector<Source>& sources, const ProgramOptions& options,
                  Translation& out) {
  Module module = load(sources, options.module_path, out);
  const bool is_single_model = options.semantics == "xlog";
  const Pragmas pragmas = read_pragmas(module, is_single_model, out);
  if (!module.probability_queries.empty())
    out.warn(
        module.probability_queries[0].position,
        "'query' selects nothing here: the world view gives the probability of every atom, and "
        "one that it does not list has 0");
  for (const auto& [name, path] : options.facts) add_csv_facts(name, path, module, out);
  // Inputs go first among the choices, so that their types are checked too.
  auto& inputs = *module.choices.emplace(module.choices.begin());
  for (const std::string& input : options.inputs) {
    const std::vector<Term> atoms =
        parse_atoms(out.keep({"inputs", input.ends_with(')') ? input : input + "()"}), out);
    if (atoms.size() == 1) inputs.emplace_back(0, atoms[0]);
    if (atoms.size() > 1) out.error(atoms[1].position, "an input is one atom");
  }
  out.throw_errors();
  refuse_built_ins(module, options, out);
  out.throw_errors();
  if (module.queries.empty()) add_default_queries(module);
  const std::vector<VariableTypes> types = check_types(module, out);
  warn_of_empty_predicates(module, out);
  out.has_checked_predicates = true;

  for (const auto& [unused, atom] : module.choices[0]) {
    require_ground(atom, out);
    out.add_input(clingo_term(atom), atom.position);
  }
  for (const auto& choice : std::span(module.choices).subspan(1)) {
    std::vector<ChoiceOption> listed;
    std::vector<std::string> terms;
    for (const auto& [probability, atom] : choice) {
      require_ground(atom, out);
      terms.push_back(clingo_term(atom));
      listed.push_back({terms.back(), probability});
    }
    out.add_choice(listed, terms, choice[0].second.position);
  }
  translate_rules(module, types,
                  !is_single_model                  ? Reading::epistemic
                  : pragmas.epistemic_mode == "g91" ? Reading::single_g91
                                                    : Reading::single_faeel,
                  out);
  return pragmas;
}

}  // namespace spiketrace::logic::xlog
