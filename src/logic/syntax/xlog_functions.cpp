#include "logic/syntax/xlog_functions.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "logic/syntax/lexer.h"

namespace spiketrace::logic::xlog {
namespace {

using Kind = Term::Kind;
using Functions = std::map<std::string, const Function*>;

/// Each use of a parameter copies its argument, so nested calls can double the size at each level.
constexpr int kMostTerms = 5000;

int size_of(const Term& term) {
  int size = 1;
  for (const Term& argument : term.arguments) size += size_of(argument);
  return size;
}

bool is_built_in_function(const std::string& name) {
  static const std::set<std::string> kNames{"abs", "cast", "max", "min", "pow"};
  return kNames.contains(name);
}

/// Only 'is' evaluates. Anywhere else, what looks like a call would be a compound term.
void refuse_calls_among(const std::vector<Term>& terms, bool are_compared,
                        const Functions& functions, Translation& out) {
  for (const Term& term : terms) {
    const auto found = functions.find(term.text);
    const bool is_call = found != functions.end()
                             ? found->second->head.predicate() == term.predicate()
                             : are_compared && is_built_in_function(term.text);
    if (term.kind == Kind::compound && is_call)
      out.error(term.position, fmt::format("a function is called only after 'is'; write Y is "
                                           "{}(...) first, and use Y here",
                                           term.text));
    refuse_calls_among(term.arguments, false, functions, out);
  }
}

void refuse_calls_outside_is(const Clause& clause, const Functions& functions, Translation& out) {
  if (clause.head) refuse_calls_among(clause.head->arguments, false, functions, out);
  for (const Literal& literal : clause.body) {
    if (literal.kind == Literal::Kind::assignment || literal.term.text == "findall") continue;
    refuse_calls_among(literal.term.arguments, literal.kind == Literal::Kind::comparison, functions,
                       out);
  }
}

Functions index_functions(const Module& module, Translation& out) {
  Functions functions;
  for (const Function& function : module.functions) {
    const Term& head = function.head;
    if (head.variable_names().size() < head.arguments.size())
      out.error(head.position, "two of these parameters have one name; rename one");
    if (is_built_in_function(head.text)) {
      out.warn(head.position,
               fmt::format("{} is built in, so this is never called; rename it", head.text));
      continue;
    }
    // A module that is imported twice brings its functions twice.
    const Position& kept = functions.try_emplace(head.text, &function).first->second->head.position;
    if (kept.place() != head.position.place() || kept.column != head.position.column)
      out.error(head.position,
                fmt::format("{} is also defined at {}; keep one", head.text, kept.place()));
  }
  return functions;
}

/// Expands one clause.
class Expander {
 public:
  Expander(const Functions& functions, Translation& out) : functions_(functions), out_(out) {}

  std::vector<Literal> expand(const std::vector<Literal>& body) {
    for (const Literal& literal : body) {
      terms_ = 0;
      has_failed_ = false;
      add(literal, nullptr);
    }
    return std::move(literals_);
  }

 private:
  /// What the variables of one call stand for.
  struct Scope {
    const Function* function;
    std::map<std::string, Term> values;
  };

  Term refuse(const Position& where, const std::string& message) {
    if (!std::exchange(has_failed_, true)) out_.error(where, message);
    return {.kind = Kind::number, .position = where};
  }

  Term fresh_variable(const Position& where) {
    return {Kind::variable, fmt::format("_F{}", variables_++), where};
  }

  void add(Literal literal, Scope* scope) {
    if (literal.kind != Literal::Kind::assignment) {
      if (scope != nullptr) literal.term = renamed(literal.term, *scope);
      return literals_.push_back(std::move(literal));
    }
    std::vector<Term>& sides = literal.term.arguments;
    if (scope != nullptr) sides[0] = renamed(sides[0], *scope);
    if (sides[0].kind != Kind::variable)
      refuse(literal.term.position, "'is' cannot bind a parameter");
    // A body can bind the variable itself, which then need not be a number.
    const bool is_call = sides[1].kind == Kind::compound;
    sides[1] = value_of(sides[1], scope, &sides[0]);
    if (!is_call || sides[1].kind != Kind::variable || sides[1].text != sides[0].text)
      literals_.push_back(std::move(literal));
  }

  Term renamed(Term term, Scope& scope) {
    if (term.kind == Kind::variable && !scope.values.contains(term.text)) {
      if (scope.function->body.empty())
        return refuse(term.position, fmt::format("'{}' is no parameter of {}; add it", term.text,
                                                 scope.function->head.text));
      scope.values[term.text] = fresh_variable(term.position);
    }
    if (term.kind == Kind::variable) {
      terms_ += size_of(scope.values[term.text]);
      return scope.values[term.text];
    }
    for (Term& argument : term.arguments) argument = renamed(std::move(argument), scope);
    return term;
  }

  Term value_of(const Term& term, Scope* scope, const Term* target = nullptr) {
    if (has_failed_ || ++terms_ > kMostTerms || calls_.size() > kMostBrackets)
      return refuse(
          term.position,
          fmt::format("with its functions expanded, this has more than {} terms, or calls "
                      "nested more than {} deep; name the parts with 'is'",
                      kMostTerms, kMostBrackets));
    if (term.kind != Kind::compound) return scope != nullptr ? renamed(term, *scope) : term;
    Term made{Kind::compound, term.text, term.position};
    for (const Term& argument : term.arguments) {
      const int is_branch = term.text == "if" && !made.arguments.empty() ? 1 : 0;
      branches_ += is_branch;
      made.arguments.push_back(value_of(argument, scope));
      branches_ -= is_branch;
    }
    const auto found = functions_.find(term.text);
    return found == functions_.end() ? made : call(*found->second, std::move(made), target);
  }

  Term call(const Function& function, Term call, const Term* target) {
    const std::vector<Term>& parameters = function.head.arguments;
    const bool has_body = !function.body.empty();
    if (call.arguments.size() != parameters.size())
      return refuse(call.position, fmt::format("{} takes {} arguments, and is given {}", call.text,
                                               parameters.size(), call.arguments.size()));
    if (std::ranges::count(calls_, &function) > 0)
      return refuse(call.position,
                    fmt::format("{} calls itself, and a recursive 'func' is not supported; write "
                                "it as rules",
                                call.text));
    if (has_body && branches_ > 0)
      return refuse(call.position,
                    fmt::format("{} has a body, and so cannot stand after 'then' or 'else'; give "
                                "its value as an argument",
                                call.text));
    Scope scope{&function};
    for (std::size_t k = 0; k < parameters.size(); ++k) {
      Term& argument = call.arguments[k];
      scope.values[parameters[k].text] =
          has_body ? named(std::move(argument)) : annotated(std::move(argument), function.types[k]);
    }
    if (has_body && target != nullptr) scope.values.try_emplace(function.value.text, *target);
    calls_.push_back(&function);
    for (const Literal& literal : function.body) add(literal, &scope);
    Term value = value_of(function.value, &scope);
    calls_.pop_back();
    return has_body ? value : annotated(std::move(value), function.types.back());
  }

  /// What an atom can have as an argument.
  Term named(Term value) {
    if (value.kind != Kind::compound) return value;
    Term variable = fresh_variable(value.position);
    literals_.push_back({Literal::Kind::assignment,
                         false,
                         {Kind::compound, "is", value.position, {variable, value}}});
    return variable;
  }

  static Term annotated(Term value, const std::string& type) {
    if (type.empty()) return value;
    const Position where = value.position;
    return {Kind::compound, kAnnotated, where, {std::move(value), {Kind::symbol, type, where}}};
  }

  const Functions& functions_;
  Translation& out_;
  std::vector<Literal> literals_;
  std::vector<const Function*> calls_;
  int variables_ = 0, terms_ = 0, branches_ = 0;
  bool has_failed_ = false;
};

}  // namespace

void expand_functions(Module& module, Translation& out) {
  const Functions functions = index_functions(module, out);
  for (const Term& query : module.queries)
    refuse_calls_among(query.arguments, false, functions, out);
  for (Clause& clause : module.clauses) {
    if (!functions.empty()) clause.body = Expander(functions, out).expand(clause.body);
    refuse_calls_outside_is(clause, functions, out);
  }
}

}  // namespace spiketrace::logic::xlog
