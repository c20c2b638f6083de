#include "logic/syntax/xlog_expressions.h"

#include <algorithm>

#include "logic/syntax/number_types.h"

namespace spiketrace::logic::xlog {
namespace {

Expression compile(const Term& term, const std::vector<std::string>& variables,
                   const VariableTypes& types) {
  if (term.kind == Term::Kind::variable) {
    const auto typed = types.find(term.text);
    return {
        .variable = static_cast<int>(std::ranges::find(variables, term.text) - variables.begin()),
        .type = typed == types.end() ? "" : typed->second};
  }
  if (term.kind != Term::Kind::compound) {
    const bool is_real = std::holds_alternative<double>(term.number);
    return {.constant = term.number,
            .type = is_real                       ? "f64"
                    : as_type(term.number, "i64") ? "i64"
                                                  : "u64"};
  }
  if (term.text == kAnnotated) return compile(term.arguments[0], variables, types);

  Expression made{term.text};
  for (const Term& argument :
       std::span(term.arguments).first(term.text == "cast" ? 1 : term.arguments.size()))
    made.operands.push_back(compile(argument, variables, types));
  made.is_strictly_typed = std::ranges::all_of(made.operands, &Expression::is_strictly_typed);
  const std::string& first = made.operands[term.text == "if" ? 1 : 0].type;
  const std::string& last = made.operands.back().type;
  if (term.text == "cast" || term.text == "pow") {
    made.type = term.text == "cast" ? term.arguments[1].text : "f64";
  } else if (first == last) {
    made.type = first;
  } else {
    made.type = first == "u64" || last == "u64" ? "u64" : "";
    made.is_strictly_typed = false;
  }
  return made;
}

}  // namespace

Expression compile_expression(const Term& term, const VariableTypes& types) {
  return compile(term, term.variable_names(), types);
}

}  // namespace spiketrace::logic::xlog
