#include "logic/syntax/problog_directives.h"

#include <fmt/core.h>

#include <algorithm>

namespace spiketrace::logic {
namespace {

std::vector<Tokens> arguments_in(Tokens atom) {
  return split_at(atom.subspan(2, atom.size() - 3), {","});
}

void write_query(Tokens atom, Translation& out) {
  std::string text;
  for (const Token& token : atom)
    text += token.is("_") ? fmt::format("_W{}", text.size()) : std::string(token.text);
  out.add_probability_query(text, std::ranges::none_of(atom, &Token::is_open), atom[0].position);
}

void write_evidence(Tokens statement, Translation& out) {
  const Position& where = statement[0].position;
  const std::vector<Tokens> arguments = arguments_in(statement);
  const bool is_negated = arguments[0][0].is("not");
  const Tokens atom = arguments[0].subspan(is_negated ? 1 : 0);
  const std::string value = arguments.size() == 1 ? "true" : text_of(arguments[1]);
  if (arguments.size() > 2 || (value != "true" && value != "false") || !is_one_atom(atom) ||
      std::ranges::any_of(atom, &Token::is_open))
    return out.error(where, "evidence is one ground atom, as in evidence(a) or evidence(a, false)");
  const bool must_hold = (value == "true") != is_negated;
  out.add_rule("", {(must_hold ? "not " : "") + text_of(atom), out.mark_constraint(where)}, where);
}

}  // namespace

bool ProbLogDirectives::note(Tokens statement, bool is_in_base_part) {
  int depth = 0;
  bool is_in_body = false;
  for (const Token& token : statement) {
    depth += token.is("(") ? 1 : token.is(")") ? -1 : 0;
    is_in_body = is_in_body || token.is(":-");
    if (depth != 0 || token.kind != Token::Kind::word) continue;
    predicates_.insert(token.text);
    if (is_in_body) read_.insert(token.text);
  }
  if ((!statement[0].is("evidence") && !statement[0].is("query")) || !statement[1].is("("))
    return false;
  const Tokens atom = statement.first(statement.size() - 1);
  if (!is_in_base_part || !is_one_atom(atom)) {
    derived_.push_back(statement[0]);
    return false;
  }
  held_.emplace_back(atom.begin(), atom.end());
  return true;
}

void ProbLogDirectives::note_input(std::string_view atom) {
  atom.remove_prefix(std::min(atom.find_first_not_of("- "), atom.size()));
  predicates_.insert(atom.substr(0, atom.find_first_of("( ")));
}

bool ProbLogDirectives::is_directive(Tokens statement) const {
  const std::vector<Tokens> arguments = arguments_in(statement);
  const auto subject = std::ranges::find_if(arguments[0], [](const Token& token) {
    return token.kind == Token::Kind::word && !token.is("not");
  });
  if (subject == arguments[0].end() || read_.contains(statement[0].text)) return false;
  if (statement[0].is("query") && (arguments.size() > 1 || !is_one_atom(arguments[0])))
    return false;
  return predicates_.contains(subject->text);
}

void ProbLogDirectives::write(Translation& out) const {
  const bool has_probabilities = out.inputs > 0 || !out.probabilistic_rules.empty();
  std::set<std::string_view> warned;
  const auto warn = [&](const Token& name) {
    if (!has_probabilities || !warned.insert(name.text).second) return;
    out.warn(
        name.position,
        fmt::format("'{}' is an ordinary predicate here, and not ProbLog's directive", name.text));
  };
  for (const Tokens statement : held_) {
    if (!has_probabilities || !is_directive(statement)) {
      warn(statement[0]);
      std::string fact;
      for (const Token& token : statement) (fact += token.text) += ' ';
      out.add_rule(fact, {}, statement[0].position);
    } else if (statement[0].is("query")) {
      write_query(arguments_in(statement)[0], out);
    } else {
      write_evidence(statement, out);
    }
  }
  for (const Token& name : derived_) {
    if (has_probabilities && name.is("evidence") && !read_.contains(name.text))
      out.error(name.position,
                "'evidence' in the head of a rule is not supported; write a constraint, such as "
                "':- seen(X), not a(X).'");
    warn(name);
  }
}

}  // namespace spiketrace::logic
