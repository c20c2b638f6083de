#include "logic/syntax/xlog_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/components.h"
#include "base/text.h"

namespace spiketrace::logic::xlog {
namespace {

using Words = std::vector<std::string>;

std::string applied(const std::string& name, const Words& arguments) {
  return arguments.empty() ? name : fmt::format("{}({})", name, join(arguments, ","));
}

Words variable_names(const Term& term) {
  Words names;
  std::set<std::string_view> seen;
  for (const Term* variable : term.variables()) {
    if (variable->kind == Term::Kind::variable && seen.insert(variable->text).second)
      names.push_back(variable->text);
  }
  return names;
}

/// Which predicates lie on one cycle of dependencies.
class Dependencies {
 public:
  explicit Dependencies(const Module& module) {
    std::vector<std::vector<std::int32_t>> needs;
    const auto index = [&](const Term& atom) {
      const std::int32_t found =
          indices_.try_emplace(atom.predicate(), indices_.size()).first->second;
      needs.resize(indices_.size());
      return found;
    };
    for (const Clause& clause : module.clauses) {
      for (const Literal& literal : clause.body) {
        if (!clause.head || !literal.has_atom()) continue;
        const std::int32_t needed = index(literal.term), head = index(*clause.head);
        needs[head].push_back(needed);
      }
    }
    cycle_.resize(needs.size());
    for (const std::vector<std::int32_t>& members : strong_components(needs)) {
      for (const std::int32_t member : members) cycle_[member] = members[0];
    }
  }

  /// For an atom in the body of `clause`.
  bool is_recursive(const Clause& clause, const Term& atom) const {
    return clause.head &&
           cycle_[indices_.at(clause.head->predicate())] == cycle_[indices_.at(atom.predicate())];
  }

 private:
  std::map<std::string, std::int32_t> indices_;
  std::vector<std::int32_t> cycle_;
};

class ClauseWriter {
 public:
  ClauseWriter(const Clause& clause, const VariableTypes& types, const Dependencies& dependencies,
               Reading reading, int& serial, Translation& out)
      : clause_(clause),
        types_(types),
        dependencies_(dependencies),
        reading_(reading),
        serial_(serial),
        out_(out) {}

  void write() {
    const bool aggregates =
        clause_.head && std::ranges::any_of(clause_.head->arguments, is_aggregate);
    for (const Literal& literal : clause_.body) {
      if (literal.kind == Literal::Kind::assignment)
        assigned_.insert(literal.term.arguments[0].text);
      if (literal.kind != Literal::Kind::atom || literal.is_negated) continue;
      Term atom = literal.term;
      if (aggregates) name_wildcards(atom);  // Rows that differ only there count apart.
      add_binder(clingo_term(atom), atom);
    }
    for (const Literal& literal : clause_.body) {
      if (literal.is_modal() && !literal.is_negated) bind_by_modal(literal.term);
    }
    for (const Literal& literal : clause_.body) {
      if (literal.kind == Literal::Kind::assignment) assign(literal.term);
    }
    for (const Literal& literal : clause_.body) {
      if (literal.kind == Literal::Kind::assignment ||
          (literal.kind == Literal::Kind::atom && !literal.is_negated))
        continue;
      require_bound(literal.term, literal.has_atom());
      body_.push_back(literal.is_modal()   ? modal(literal)
                      : literal.has_atom() ? "not " + clingo_term(literal.term)
                                           : comparison(literal.term));
    }
    if (!clause_.head) return write_constraint();
    require_bound(*clause_.head, false);
    aggregates ? write_aggregates() : add_rule(clingo_term(*clause_.head), body_);
  }

 private:
  void add_rule(const std::string& head, const Words& body) {
    out_.add_line(body.empty() ? head + "." : fmt::format("{} :- {}.", head, join(body)),
                  clause_.position);
  }
  std::string hidden(const char* purpose, const Words& arguments) {
    return applied(fmt::format("{}{}{}", kHidden, purpose, serial_++), arguments);
  }
  std::string call(const char* function, const Position& where, Words arguments) {
    arguments.insert(arguments.begin(), std::to_string(out_.calls.size()));
    out_.calls.push_back(where);
    return "@" + applied(function, arguments);
  }

  void add_binder(const std::string& literal, const Term& term) {
    body_.push_back(literal);
    for (const std::string& name : variable_names(term)) bound_.insert(name);
  }

  void require_bound(const Term& term, bool allows_wildcards) {
    for (const Term* variable : term.variables()) {
      const bool is_wildcard = variable->kind == Term::Kind::wildcard;
      if (is_wildcard ? !allows_wildcards : bound_.insert(variable->text).second)
        out_.error(variable->position,
                   fmt::format("'{}' is unsafe; bind it with a positive atom, or with 'is'",
                               variable->text));
    }
  }

  /// An atom that is true wherever the grounder finds `atom` derivable, and so adds no dependency.
  std::string domain_of(const Term& atom) {
    const std::string domain = hidden("domain", variable_names(atom));
    out_.add_line(fmt::format("#external {} : {}. [true]", domain, clingo_term(atom)),
                  atom.position);
    return domain;
  }

  void bind_by_modal(const Term& atom) {
    const auto is_free = [&](const std::string& name) {
      return !bound_.contains(name) && !assigned_.contains(name);
    };
    const bool may_bind =
        reading_ != Reading::epistemic || !dependencies_.is_recursive(clause_, atom);
    if (may_bind && std::ranges::any_of(variable_names(atom), is_free))
      add_binder(domain_of(atom), atom);
  }

  std::string modal(const Literal& literal) {
    const bool is_know = literal.kind == Literal::Kind::know;
    const std::string sign = literal.is_negated ? "not " : "";
    ++out_.operators[(is_know ? 0 : 1) + (literal.is_negated ? 2 : 0)];
    if (reading_ != Reading::epistemic && !supports_itself(literal))
      return sign + clingo_term(literal.term);
    Term named = literal.term;
    const int before = wildcards_;
    name_wildcards(named);
    const std::string subjective = fmt::format("&{}({})", is_know ? 'k' : 'm', clingo_term(named));
    if (wildcards_ == before) return sign + subjective;
    const std::string some = hidden("some", variable_names(literal.term));
    add_rule(some, {domain_of(named), subjective});
    return sign + some;
  }

  bool supports_itself(const Literal& literal) const {
    const auto is_same = [](const Term& a, const Term& b) {
      return clingo_term(a) == clingo_term(b);
    };
    return reading_ == Reading::single_g91 && literal.kind == Literal::Kind::possible &&
           !literal.is_negated && dependencies_.is_recursive(clause_, literal.term) &&
           std::ranges::equal(literal.term.arguments, clause_.head->arguments, is_same);
  }

  void name_wildcards(Term& term) {
    if (term.kind == Term::Kind::wildcard)
      term = {Term::Kind::variable, fmt::format("_W{}", wildcards_++), term.position};
    for (Term& argument : term.arguments) name_wildcards(argument);
  }

  std::string type_of(const Term& term) const {
    return types_.contains(term.text) ? types_.at(term.text) : "";
  }

  std::string comparison(const Term& term) {
    const std::string sign = term.text == "==" ? "=" : term.text,
                      left = clingo_term(term.arguments[0]), right = clingo_term(term.arguments[1]);
    const auto is_exact = [&](const Term& side) {
      return side.kind == Term::Kind::symbol || type_of(side) == "symbol" ||
             is_integer_type(type_of(side));
    };
    const bool is_equality = sign == "=" || sign == "!=";
    // Equal values are then equal terms, which clingo can join on.
    if (is_equality && std::ranges::all_of(term.arguments, is_exact))
      return fmt::format("{} {} {}", left, sign, right);
    return fmt::format(
        "{} {} 0", call(is_equality ? "differ" : "compare", term.position, {left, right}), sign);
  }

  void assign(const Term& term) {
    const Term& variable = term.arguments[0];
    require_bound(term.arguments[1], false);
    if (bound_.contains(variable.text))
      out_.error(
          variable.position,
          fmt::format("'{}' is bound already; use a new variable, and compare", variable.text));
    add_binder(fmt::format(
                   "{} = {}", variable.text,
                   call("fit", term.position,
                        {expression(term.arguments[1]), fmt::format("\"{}\"", type_of(variable))})),
               variable);
  }

  std::string expression(const Term& term) {
    if (term.kind != Term::Kind::compound) return clingo_term(term);
    if (term.text == "cast" && term.arguments.size() == 2)
      return call("cast", term.position,
                  {expression(term.arguments[0]), fmt::format("\"{}\"", term.arguments[1].text)});
    Words arguments{fmt::format("\"{}\"", term.text)};
    for (const Term& argument : term.arguments) arguments.push_back(expression(argument));
    return call("apply", term.position, arguments);
  }

  void write_constraint() {
    if (reading_ == Reading::epistemic) {
      body_.push_back(out_.mark_constraint(clause_.position));
      return add_rule("", body_);
    }
    const bool is_modal = std::ranges::any_of(clause_.body, &Literal::is_modal);
    std::vector<Position>& listed = is_modal ? out_.modal_constraints : out_.constraints;
    const std::ptrdiff_t index = std::ssize(listed);
    listed.push_back(clause_.position);
    add_rule(fmt::format("__st_violated({})", is_modal ? -1 - index : index), body_);
  }

  /// Over the distinct bindings of the body, in groups by the head's other arguments.
  void write_aggregates() {
    for (const Literal& literal : clause_.body) {
      if (literal.has_atom() && dependencies_.is_recursive(clause_, literal.term))
        out_.error(literal.term.position, "an aggregate cannot depend on its own result");
    }
    Term keys = *clause_.head, head = *clause_.head;
    std::erase_if(keys.arguments, is_aggregate);
    const Words all(bound_.begin(), bound_.end());
    const std::string row = hidden("row", all), group = hidden("group", variable_names(keys));
    add_rule(row, body_);
    add_rule(group, {row});
    Words body{group}, tuple{"0"};
    std::ranges::copy_if(all, std::back_inserter(tuple),
                         [keyed = variable_names(keys)](const std::string& name) {
                           return std::ranges::count(keyed, name) == 0;
                         });
    for (Term& argument : head.arguments) {
      if (!is_aggregate(argument)) continue;
      const std::string result = fmt::format("_R{}", body.size());
      body.push_back(
          fmt::format("{} = {}", result, aggregate(argument, group, row, join(tuple, ","))));
      argument = {Term::Kind::variable, result};
    }
    add_rule(clingo_term(head), body);
  }

  std::string aggregate(const Term& argument, const std::string& group, const std::string& row,
                        const std::string& tuple) {
    if (argument.text == "count") return fmt::format("#count{{{} : {}}}", tuple, row);
    // Each row is noted before the total is asked for, since that needs a predicate above them all.
    const std::string id = std::to_string(serial_), noted = hidden("noted", {});
    add_rule(noted,
             {row, call("note", argument.position, {id, group, argument.arguments[0].text, row}) +
                       " = 0"});
    return fmt::format(
        "{}, not {}",
        call("total", argument.position, {id, group, fmt::format("\"{}\"", argument.text)}), noted);
  }

  const Clause& clause_;
  const VariableTypes& types_;
  const Dependencies& dependencies_;
  Reading reading_;
  int& serial_;
  Translation& out_;
  std::set<std::string> bound_, assigned_;
  Words body_;
  int wildcards_ = 0;
};

}  // namespace

std::string clingo_term(const Term& term) {
  Words arguments;
  for (const Term& argument : term.arguments) arguments.push_back(clingo_term(argument));
  if (term.kind == Term::Kind::number) return number_term(term.number);
  if (term.kind == Term::Kind::symbol) return text_term(term.text);
  if (term.kind != Term::Kind::list && term.kind != Term::Kind::cons)
    return applied(term.text, arguments);
  if (term.kind == Term::Kind::list) arguments.emplace_back("__st_nil");
  std::string list;
  for (std::size_t k = 0; k + 1 < arguments.size(); ++k) list += "__st_cons(" + arguments[k] + ",";
  return list + arguments.back() + std::string(arguments.size() - 1, ')');
}

void translate_rules(const Module& module, const std::vector<VariableTypes>& types, Reading reading,
                     Translation& out) {
  const Dependencies dependencies(module);
  int serial = 0;
  for (std::size_t c = 0; c < types.size(); ++c)
    ClauseWriter(module.clauses[c], types[c], dependencies, reading, serial, out).write();
  for (const Term& query : module.queries) {
    Words cells = variable_names(query);
    cells.insert(cells.begin(), std::to_string(out.queries.size()));
    out.add_line(fmt::format("{} :- {}.", applied("__st_query", cells), clingo_term(query)),
                 query.position);
    out.queries.push_back(query.text);
  }
}

}  // namespace spiketrace::logic::xlog
