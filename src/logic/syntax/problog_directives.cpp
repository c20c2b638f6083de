#include "logic/syntax/problog_directives.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace spiketrace::logic {

void ProbLogDirectives::note(Tokens statement) {
  int depth = 0;
  bool is_in_body = false;
  for (const Token& token : statement) {
    depth += token.is("(") ? 1 : token.is(")") ? -1 : 0;
    is_in_body = is_in_body || token.is(":-");
    if (depth != 0 || token.kind != Token::Kind::word) continue;
    predicates_.insert(token.text);
    if (is_in_body) read_.insert(token.text);
  }
  if ((!statement[0].is("evidence") && !statement[0].is("query")) || !statement[1].is("(")) return;
  const auto subject = std::ranges::find_if(statement.subspan(1), [](const Token& token) {
    return token.kind == Token::Kind::word && !token.is("not");
  });
  const bool has_variables = std::ranges::any_of(statement, [](const Token& token) {
    return token.kind == Token::Kind::word && (token.is("_") || std::isupper(token.text[0]) != 0);
  });
  stated_.push_back({statement[0], subject == statement.end() ? "" : subject->text,
                     has_variables && !is_in_body});
}

void ProbLogDirectives::report(Translation& out) const {
  if (out.inputs == 0) return;
  std::set<std::string_view> warned;
  for (const auto& [name, subject, is_fact_with_variables] : stated_) {
    if (name.is("evidence") && predicates_.contains(subject) && !read_.contains(name.text)) {
      out.error(name.position,
                "ProbLog's 'evidence' is not supported; write a constraint, ':- not a.' for true "
                "and ':- a.' for false");
    } else if (name.is("query") && is_fact_with_variables) {
      out.error(name.position,
                "ProbLog's 'query' is not supported; every atom's probability is given, and "
                "'#show p/1.' selects among them");
    } else if (warned.insert(name.text).second) {
      out.warn(name.position,
               fmt::format("'{}' is an ordinary predicate here, and not ProbLog's directive",
                           name.text));
    }
  }
}

}  // namespace spiketrace::logic
