#include "logic/syntax/xlog_syntax.h"

#include <algorithm>

namespace spiketrace::logic::xlog {

std::vector<std::string> Term::variable_names() const {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const Term* variable : variables()) {
    if (variable->kind == Kind::variable && seen.insert(variable->text).second)
      names.push_back(variable->text);
  }
  return names;
}

std::string Term::for_clingo() const {
  if (kind == Kind::number) return number_term(number);
  if (kind == Kind::symbol) return text_term(text);
  std::vector<std::string> parts;
  for (const Term& argument : arguments) parts.push_back(argument.for_clingo());
  if (kind != Kind::list && kind != Kind::cons) return applied(text, parts);
  if (kind == Kind::list) parts.emplace_back("__st_nil");
  std::string list;
  for (std::size_t k = 0; k + 1 < parts.size(); ++k) list += "__st_cons(" + parts[k] + ",";
  return list + parts.back() + std::string(parts.size() - 1, ')');
}

bool Clause::has_aggregate() const {
  return head && std::ranges::any_of(head->arguments, is_aggregate);
}

bool is_aggregate(const Term& head_argument) {
  static const std::set<std::string> kNames{"count", "sum", "min", "max", "logsumexp"};
  const auto& [kind, text, position, arguments, number] = head_argument;
  return kind == Term::Kind::compound && kNames.contains(text) && arguments.size() == 1 &&
         arguments[0].kind == Term::Kind::variable;
}

Clause evidence_clause(Term atom, bool holds, const Position& where) {
  atom.kind = Term::Kind::compound;
  return {.body = {{.is_negated = holds, .term = std::move(atom)}}, .position = where};
}

}  // namespace spiketrace::logic::xlog
