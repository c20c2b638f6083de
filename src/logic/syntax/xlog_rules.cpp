#include "logic/syntax/xlog_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "logic/syntax/built_ins.h"
#include "logic/syntax/number_types.h"
#include "logic/syntax/xlog_aggregates.h"
#include "logic/syntax/xlog_dependencies.h"
#include "logic/syntax/xlog_expressions.h"

namespace spiketrace::logic::xlog {
namespace {

/// Returns how many there were, counting from `count`.
int name_wildcards(Term& term, int count) {
  if (term.kind == Term::Kind::wildcard)
    term = {Term::Kind::variable, fmt::format("_W{}", count++), term.position};
  for (Term& argument : term.arguments) count = name_wildcards(argument, count);
  return count;
}

/// What the clauses of one program share.
struct Context {
  Dependencies dependencies;
  /// Those whose rows differ from one weighted or supplied world to another.
  Dependencies::Predicates uncertain;
  Reading reading;
  int serial = 0;
};

class ClauseWriter {
 public:
  ClauseWriter(const Clause& clause, const VariableTypes& types, Context& context, Translation& out)
      : clause_(clause),
        types_(types),
        computed_types_(types),
        context_(context),
        writer_(clause.position, context.serial, out),
        out_(out) {}

  void write() {
    add_binders();
    for (const Literal& literal : clause_.body) {
      if (literal.is_modal() || literal.is_negated || literal.kind == Literal::Kind::comparison)
        add_test(literal);
    }
    if (clause_.guard) body_.push_back(clause_.guard->for_clingo());
    if (!clause_.head) return write_constraint();
    if (out_.group) bind_to_members(*clause_.head);
    require_bound(*clause_.head, false);
    if (clause_.option) add_option(*clause_.option);
    if (!clause_.has_aggregate()) return writer_.add_rule(clause_.head->for_clingo(), body_);
    bool is_uncertain = out_.explains;  // A running total shows each of its rows.
    for (const Literal& literal : clause_.body) {
      if (!literal.has_atom()) continue;
      require_finished(literal.term, "an aggregate");
      is_uncertain |= !literal.is_modal() && context_.uncertain.contains(literal.term.predicate());
    }
    write_aggregates(*clause_.head, {bound_.begin(), bound_.end()}, body_, is_uncertain, writer_);
  }

 private:
  void add_binders() {
    // Rows that differ only under a wildcard count apart, and so do a rule's instances.
    const bool counts_rows = clause_.has_aggregate() || clause_.option;
    std::vector<const Literal*> computed;
    for (const Literal& literal : clause_.body) {
      if (literal.is_positive_atom()) {
        const Term atom = counts_rows ? without_wildcards(literal.term) : literal.term;
        add_binder(atom.for_clingo(), atom);
      } else if (literal.kind == Literal::Kind::assignment) {
        assigned_.insert(literal.term.arguments[0].text);
        computed.push_back(&literal);
      } else if (literal.collection ||
                 (literal.kind == Literal::Kind::built_in && !literal.is_negated)) {
        computed.push_back(&literal);
      }
    }
    for (const Literal& literal : clause_.body) {
      if (literal.is_modal() && !literal.is_negated) bind_by_modal(literal.term);
    }
    // Each waits for its inputs. If none is ready, the first reports what it lacks.
    while (!computed.empty()) {
      auto next =
          std::ranges::find_if(computed, [&](const Literal* one) { return is_ready(*one); });
      if (next == computed.end()) next = computed.begin();
      add_computed(**next);
      computed.erase(next);
    }
  }

  bool is_bound(const Term& term) const {
    return std::ranges::all_of(
        term.variables(), [&](const Term* variable) { return bound_.contains(variable->text); });
  }

  /// The first way to call a built-in whose inputs are bound.
  std::optional<std::string_view> mode_of(const Term& call) const {
    for (const std::string_view mode : find_built_in(call.predicate())->modes) {
      const auto suits = [&](char sign, const Term& term) { return sign == '-' || is_bound(term); };
      if (std::ranges::equal(mode, call.arguments, suits)) return mode;
    }
    return std::nullopt;
  }

  bool is_ready(const Literal& literal) const {
    if (literal.kind == Literal::Kind::assignment) return is_bound(literal.term.arguments[1]);
    if (literal.kind == Literal::Kind::built_in) return mode_of(literal.term).has_value();
    return std::ranges::all_of(literal.collection->keys,
                               [&](const std::string& name) { return bound_.contains(name); });
  }

  void add_computed(const Literal& literal) {
    if (literal.kind == Literal::Kind::assignment) return assign(literal.term);
    if (literal.kind == Literal::Kind::built_in) {
      const Term call = without_wildcards(literal.term);
      return add_binder(built_in(call), call);
    }
    require_finished(literal.term, "findall");
    const Words found = literal.term.variable_names();
    for (const Term* variable : literal.collection->entry.variables()) {
      if (std::ranges::count(found, variable->text) == 0)
        out_.error(variable->position,
                   fmt::format("'{}' is not in the goal of findall; add it there", variable->text));
    }
    Literal::Collection collection = *literal.collection;
    collection.list = without_wildcards(collection.list);
    add_binder(write_findall(without_wildcards(literal.term), collection, writer_),
               collection.list);
  }

  void add_binder(const std::string& literal, const Term& term) {
    body_.push_back(literal);
    objective_body_.push_back(literal);
    for (const std::string& name : term.variable_names()) bound_.insert(name);
  }

  void add_test(const Literal& literal) {
    require_bound(literal.term, literal.kind != Literal::Kind::comparison);
    if (literal.is_modal()) return body_.push_back(modal(literal));
    if (literal.kind == Literal::Kind::built_in) {
      body_.push_back(
          fmt::format("#count{{0 : {}}} = 0", built_in(without_wildcards(literal.term))));
    } else {
      body_.push_back(literal.has_atom() ? "not " + literal.term.for_clingo()
                                         : comparison(literal.term));
    }
    objective_body_.push_back(body_.back());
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

  /// xlog's neural programs leave such variables for a query to bind.
  void bind_to_members(const Term& head) {
    for (const Term* variable : head.variables()) {
      if (variable->kind == Term::Kind::wildcard || bound_.contains(variable->text)) continue;
      out_.warn(variable->position,
                fmt::format("nothing binds '{}', so it stands for each member of the group",
                            variable->text));
      add_binder(fmt::format("{} = 0..{}", variable->text, *out_.group - 1), *variable);
    }
  }

  void require_finished(const Term& atom, const char* reader) {
    if (context_.dependencies.is_recursive(clause_, atom))
      out_.error(atom.position, fmt::format("{} cannot depend on its own result", reader));
  }

  Term without_wildcards(Term term) {
    wildcards_ = name_wildcards(term, wildcards_);
    return term;
  }

  /// An atom that is true wherever the grounder finds `atom` derivable, and so adds no dependency.
  std::string domain_of(const Term& atom) {
    const std::string domain = applied(writer_.hidden("domain"), atom.variable_names());
    out_.add_line(fmt::format("#external {} : {}. [true]", domain, atom.for_clingo()),
                  atom.position);
    return domain;
  }

  void bind_by_modal(const Term& atom) {
    const auto is_free = [&](const std::string& name) {
      return !bound_.contains(name) && !assigned_.contains(name);
    };
    const bool may_bind = context_.reading != Reading::epistemic ||
                          !context_.dependencies.is_recursive(clause_, atom);
    if (may_bind && std::ranges::any_of(atom.variable_names(), is_free))
      add_binder(domain_of(atom), atom);
  }

  std::string modal(const Literal& literal) {
    const bool is_know = literal.kind == Literal::Kind::know;
    const std::string sign = literal.is_negated ? "not " : "";
    ++out_.operators[(is_know ? 0 : 1) + (literal.is_negated ? 2 : 0)];
    if (context_.reading != Reading::epistemic && !supports_itself(literal))
      return sign + literal.term.for_clingo();
    const int before = wildcards_;
    const Term named = without_wildcards(literal.term);
    const std::string subjective = fmt::format("&{}({})", is_know ? 'k' : 'm', named.for_clingo());
    if (wildcards_ == before) return sign + subjective;
    const std::string some = applied(writer_.hidden("some"), literal.term.variable_names());
    writer_.add_rule(some, {domain_of(named), subjective});
    return sign + some;
  }

  bool supports_itself(const Literal& literal) const {
    return context_.reading == Reading::single_g91 && literal.kind == Literal::Kind::possible &&
           !literal.is_negated && context_.dependencies.is_recursive(clause_, literal.term) &&
           std::ranges::equal(literal.term.arguments, clause_.head->arguments, {},
                              &Term::for_clingo, &Term::for_clingo);
  }

  std::string type_of(const Term& term) const {
    return types_.contains(term.text) ? types_.at(term.text) : "";
  }

  std::string comparison(const Term& term) {
    const std::string sign = term.text == "==" ? "=" : term.text,
                      left = term.arguments[0].for_clingo(), right = term.arguments[1].for_clingo();
    const auto is_exact = [&](const Term& side) {
      return side.kind == Term::Kind::symbol || type_of(side) == "symbol" ||
             is_integer_type(type_of(side));
    };
    const bool is_equality = sign == "=" || sign == "!=";
    // Equal values are then equal terms, which clingo can join on.
    if (is_equality && std::ranges::all_of(term.arguments, is_exact))
      return fmt::format("{} {} {}", left, sign, right);
    return fmt::format(
        "{} {} 0", writer_.call(is_equality ? "differ" : "compare", term.position, {left, right}),
        sign);
  }

  void assign(const Term& term) {
    const Term& variable = term.arguments[0];
    const Term& value = term.arguments[1];
    require_bound(value, false);
    if (bound_.contains(variable.text))
      out_.error(
          variable.position,
          fmt::format("'{}' is bound already; use a new variable, and compare", variable.text));
    Formula formula{compile_expression(value, computed_types_), type_of(variable)};
    if (formula.type.empty() && formula.expression.is_strictly_typed)
      computed_types_[variable.text] = formula.expression.type;
    const std::string call =
        writer_.call("evaluate", term.position, value.variable_names(), std::move(formula));
    add_binder(fmt::format("{} = {}", variable.text, call), variable);
  }

  /// The call gives each solution as a tuple of all the arguments.
  std::string built_in(const Term& call) {
    const std::string_view mode = mode_of(call).value_or(find_built_in(call.predicate())->modes[0]);
    Words all, given{quoted(call.text), quoted(std::string(mode))};
    for (std::size_t k = 0; k < mode.size(); ++k) {
      all.push_back(call.arguments[k].for_clingo());
      if (mode[k] != '+') continue;
      require_bound(call.arguments[k], false);
      given.push_back(all.back());
    }
    return fmt::format("{} = {}", applied("solution", all),
                       writer_.call("solve", call.position, given));
  }

  void add_option(const Clause::Option& option) {
    Words probabilities;
    for (const Term& probability : option.probabilities) {
      require_bound(probability, false);
      probabilities.push_back(probability.for_clingo());
    }
    body_.push_back(applied(
        "__st_option", {std::to_string(option.rule), applied("v", {bound_.begin(), bound_.end()}),
                        applied("p", probabilities), std::to_string(option.index)}));
    out_.add_line(fmt::format("#external {} : {}.", body_.back(), join(objective_body_)),
                  clause_.position);
  }

  void write_constraint() {
    if (context_.reading == Reading::epistemic) {
      body_.push_back(out_.mark_constraint(clause_.position));
      return writer_.add_rule("", body_);
    }
    const bool is_modal = std::ranges::any_of(clause_.body, &Literal::is_modal);
    std::vector<Position>& listed = is_modal ? out_.modal_constraints : out_.constraints;
    const std::ptrdiff_t index = std::ssize(listed);
    listed.push_back(clause_.position);
    writer_.add_rule(fmt::format("__st_violated({})", is_modal ? -1 - index : index), body_);
  }

  const Clause& clause_;
  const VariableTypes& types_;
  /// The same, and those that follow from what `is` computes.
  VariableTypes computed_types_;
  Context& context_;
  Writer writer_;
  Translation& out_;
  std::set<std::string> bound_, assigned_;
  /// The second has no modal literals.
  Words body_, objective_body_;
  int wildcards_ = 0;
};

Dependencies::Predicates sources_of_uncertainty(const Module& module, const Translation& out) {
  Dependencies::Predicates sources;
  if (out.group) sources.insert("previous/1");
  for (const ChoiceOfAtoms& choice : module.choices) {
    for (const auto& [probability, atom] : choice.options) sources.insert(atom.predicate());
  }
  for (const Clause& clause : module.clauses) {
    if (clause.option) sources.insert(clause.head->predicate());
  }
  return sources;
}

void write_query(const Term& query, Translation& out) {
  const Words columns = query.variable_names();
  const auto is_variable = [](const Term& term) { return term.kind == Term::Kind::variable; };
  const bool is_whole =
      columns.size() == query.arguments.size() && std::ranges::all_of(query.arguments, is_variable);
  if (!is_whole) {
    Words cells = columns;
    cells.insert(cells.begin(), std::to_string(out.queries.size()));
    out.add_line(fmt::format("{} :- {}.", applied("__st_query", cells), query.for_clingo()),
                 query.position);
  }
  out.queries.push_back({query.text, columns, is_whole});
}

}  // namespace

void translate_rules(const Module& module, const std::vector<VariableTypes>& types, Reading reading,
                     Translation& out) {
  Context context{.dependencies = Dependencies(module), .reading = reading};
  context.uncertain = context.dependencies.with_readers(sources_of_uncertainty(module, out));
  for (std::size_t c = 0; c < types.size(); ++c)
    ClauseWriter(module.clauses[c], types[c], context, out).write();
  for (const Term& query : module.queries) write_query(query, out);
  for (Term query : module.probability_queries) {
    name_wildcards(query, 0);
    out.add_probability_query(query.for_clingo(), query.variables().empty(), query.position);
  }
}

}  // namespace spiketrace::logic::xlog
