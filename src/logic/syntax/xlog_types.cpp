#include "logic/syntax/xlog_types.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "logic/syntax/built_ins.h"
#include "logic/syntax/number_types.h"

namespace spiketrace::logic::xlog {
namespace {

class TypeChecker {
 public:
  TypeChecker(Module& module, Translation& out) : module_(module), out_(out) {
    for (const auto& [predicate, declaration] : module.declarations)
      columns_[predicate] = declaration.types;
    for (const Clause& clause : module.clauses) {
      if (clause.head) columns_of(*clause.head);
    }
    for (const FactTable& table : module.facts)
      columns_.try_emplace(table.predicate(), table.arity);
  }

  std::vector<VariableTypes> run() {
    for (Clause& clause : module_.clauses) {
      for (Literal& literal : clause.body) {
        if (literal.is_modal()) splice_keys(literal.term);
      }
    }
    std::vector<VariableTypes> types(module_.clauses.size());
    // Types spread until nothing changes, and one more round then reports what is wrong.
    for (bool is_last = false; !is_last;) {
      is_last = is_reporting_ = !std::exchange(has_changed_, false);
      for (std::size_t c = 0; c < types.size(); ++c) visit(module_.clauses[c], types[c]);
      for (ChoiceOfAtoms& choice : module_.choices) {
        for (auto& option : choice.options) visit_alone(option.second);
      }
      for (Term& query : module_.queries) visit_alone(query);
      for (Term& query : module_.probability_queries) visit_alone(query);
      is_first_round_ = false;
    }
    for (FactTable& table : module_.facts) convert(table);
    return types;
  }

 private:
  using Kind = Term::Kind;

  void report(const Position& where, const std::string& message) {
    if (is_reporting_) out_.error(where, message);
  }

  std::vector<std::string>& columns_of(const Term& atom) {
    return columns_.try_emplace(atom.predicate(), atom.arguments.size()).first->second;
  }

  void splice_keys(Term& atom) {
    const auto is_structured = [](const Term& t) {
      return t.kind == Kind::compound || t.kind == Kind::list || t.kind == Kind::cons;
    };
    if (std::ranges::none_of(atom.arguments, is_structured)) return;
    std::vector<Term> flat;
    for (const Term& key : atom.arguments) {
      if (key.kind == Kind::cons || std::ranges::any_of(key.arguments, is_structured))
        return out_.error(
            key.position,
            "a modal key must be a flat list or compound; bind this to a variable first");
      if (is_structured(key)) std::ranges::copy(key.arguments, std::back_inserter(flat));
      if (!is_structured(key)) flat.push_back(key);
    }
    atom.arguments = flat;
    if (!columns_.contains(atom.predicate()))
      out_.error(atom.position,
                 fmt::format("this key has {} parts, and there is no {}; match its arity",
                             flat.size(), atom.predicate()));
  }

  void convert(FactTable& table) {
    const std::vector<std::string>& types = columns_.at(table.predicate());
    for (std::size_t k = 0; k < table.cells.size(); ++k) {
      const std::string& type = types[k % table.arity];
      if (accepts_anything(type)) continue;
      const std::optional<Number> number = number_in(table.cells[k]);
      const std::optional<Number> converted = number ? as_type(*number, type) : std::nullopt;
      if (converted) {
        table.cells[k] = number_symbol(*converted);
      } else if (number || (type != "symbol" && !is_symbol_of(type, spelt(table.cells[k])))) {
        out_.error(table, k, mismatch(spelt(table.cells[k]), type));
      }
    }
  }

  static bool accepts_anything(const std::string& type) {
    return type.empty() || type == "term" || type == "predref";
  }
  static bool is_symbol_of(const std::string& type, const std::string& text) {
    return type == "symbol" || (type == "bool" && (text == "true" || text == "false"));
  }
  static std::string mismatch(const std::string& text, const std::string& type) {
    return fmt::format("'{}' is no value of the type {}; correct it, or the declaration", text,
                       type);
  }

  void visit_alone(Term& atom) { visit_atom(atom, lone_variables_[&atom], false); }

  void visit(Clause& clause, VariableTypes& variables) {
    for (Literal& literal : clause.body) {
      if (literal.has_atom()) visit_atom(literal.term, variables, false);
    }
    if (clause.head) visit_atom(*clause.head, variables, true);
    for (Literal& literal : clause.body) {
      if (literal.kind == Literal::Kind::comparison) compare(literal.term, variables);
      if (literal.kind == Literal::Kind::assignment) assign(literal.term, variables);
      if (literal.kind == Literal::Kind::built_in) visit_built_in(literal.term, variables);
    }
  }

  /// A built-in's lists all have one type of entry, which any of its variables may tell.
  void visit_built_in(Term& call, VariableTypes& variables) {
    const std::string_view roles = find_built_in(call.predicate())->roles;
    std::string entry;
    for (std::size_t k = 0; k < roles.size() && entry.empty(); ++k) {
      if (call.arguments[k].kind != Kind::variable) continue;
      const std::string& type = variables[call.arguments[k].text];
      if (roles[k] == 'e') entry = type;
      if (roles[k] == 'l' && type.starts_with("list<")) entry = type.substr(5, type.size() - 6);
    }
    if (accepts_anything(entry)) return;
    std::string list = "list<" + entry + ">";
    for (std::size_t k = 0; k < roles.size(); ++k) {
      Term& argument = call.arguments[k];
      // A variable is given no type here, so that nothing feeds on its own lists' type.
      if (roles[k] == '-' || argument.kind == Kind::variable) continue;
      unify(argument, roles[k] == 'e' ? entry : list, variables);
    }
  }

  void visit_atom(Term& atom, VariableTypes& variables, bool is_head) {
    for (std::size_t k = 0; k < atom.arguments.size(); ++k) {
      Term& argument = atom.arguments[k];
      std::string& column = columns_of(atom)[k];
      if (!is_head || !is_aggregate(argument)) {
        unify(argument, column, variables);
      } else if (argument.text == "min" || argument.text == "max") {
        unify(argument.arguments[0], column, variables);
      } else {
        std::string result = argument.text == "logsumexp" ? "f64" : "u64";
        agree(argument, result, column);
      }
    }
  }

  void agree(const Term& term, std::string& a, std::string& b) {
    if (a.empty() && b.empty() && is_first_round_) {
      ties_[&a].push_back(&b);
      ties_[&b].push_back(&a);
    } else if (a.empty() != b.empty()) {
      a.empty() ? spread(b, a) : spread(a, b);
    } else if (a != b) {
      report(term.position,
             fmt::format("'{}' is {}, and is used here as {}; make the types agree, or cast it",
                         term.text, a, b));
    }
  }

  /// To all that is tied to `untyped`, so that a chain of rules does not take a round for each.
  void spread(const std::string& type, std::string& untyped) {
    has_changed_ = true;
    for (std::vector<std::string*> pending{&untyped}; !pending.empty();) {
      std::string* const next = pending.back();
      pending.pop_back();
      if (!next->empty()) continue;
      *next = type;
      std::ranges::copy(ties_[next], std::back_inserter(pending));
    }
  }

  void unify(Term& term, std::string& type, VariableTypes& variables) {
    if (term.kind == Kind::variable) return agree(term, variables[term.text], type);
    if (term.kind == Kind::wildcard || accepts_anything(type)) return;
    bool fits = false;
    if (term.kind == Kind::number) {
      const std::optional<Number> converted = as_type(term.number, type);
      fits = converted.has_value();
      if (is_reporting_) term.number = converted.value_or(term.number);
    } else if (term.kind == Kind::symbol) {
      fits = is_symbol_of(type, term.text);
    } else if (term.kind == Kind::compound) {
      fits = type == "compound";
    } else if (fits = type.starts_with("list<"); fits) {
      std::string element = type.substr(5, type.size() - 6);
      for (Term& entry : term.arguments)
        unify(entry, term.kind == Kind::cons && &entry == &term.arguments.back() ? type : element,
              variables);
    }
    if (!fits) report(term.position, mismatch(term.text, type));
  }

  /// "integer" for a whole literal, which suits any integer type.
  std::string type_of(const Term& term, VariableTypes& variables) {
    if (term.kind == Kind::variable) return variables[term.text];
    if (term.kind == Kind::number)
      return std::holds_alternative<double>(term.number) ? "f64" : "integer";
    return term.kind == Kind::symbol ? "symbol" : "";
  }

  static bool is_numeric(const std::string& type) {
    return type == "integer" || is_integer_type(type) || is_real_type(type);
  }

  void compare(Term& comparison, VariableTypes& variables) {
    const bool is_ordering = comparison.text[0] == '<' || comparison.text[0] == '>';
    const auto type_of_side = [&](const Term& side) {
      return is_ordering && side.kind == Kind::compound ? "compound" : type_of(side, variables);
    };
    const std::string left = type_of_side(comparison.arguments[0]);
    const std::string right = type_of_side(comparison.arguments[1]);
    if (!left.empty() && !right.empty() && left != "term" && right != "term" &&
        is_numeric(left) != is_numeric(right))
      report(comparison.position,
             fmt::format("this compares {} with {}; compare like with like", left, right));
    for (Term& side : comparison.arguments) {
      if (is_reporting_ && side.kind == Kind::number && (left == "f32" || right == "f32"))
        side.number = as_type(side.number, "f32").value_or(side.number);
    }
  }

  void assign(const Term& assignment, VariableTypes& variables) {
    const std::string result = evaluate(assignment.arguments[1], variables),
                      &wanted = variables[assignment.arguments[0].text];
    if (!result.empty() && !wanted.empty() &&
        (!is_numeric(wanted) || is_real_type(wanted) != is_real_type(result)))
      report(assignment.position, fmt::format("'{}' is {}, and this gives {}; cast it",
                                              assignment.arguments[0].text, wanted, result));
  }

  std::string evaluate(const Term& term, VariableTypes& variables) {
    static const std::set<std::string> kFunctions{
        "+/2", "-/2", "*/2", "//2", "%/2", "-/1", "abs/1", "min/2", "max/2", "pow/2", "cast/2"};
    if (term.kind != Kind::compound) {
      const std::string type = type_of(term, variables);
      if (term.kind != Kind::variable ? term.kind != Kind::number
                                      : !type.empty() && !is_numeric(type))
        report(term.position, fmt::format("'{}' is no number", term.text));
      return type;
    }
    const bool is_conditional = term.text == "if";
    if (!kFunctions.contains(term.predicate()) && !is_conditional && term.text != kAnnotated) {
      report(term.position, fmt::format("there is no function {}; define it with 'func', or use "
                                        "abs, min, max, pow or cast",
                                        term.predicate()));
      return "";
    }
    for (std::size_t side = 0; is_conditional && side < 2; ++side)
      evaluate(term.arguments[0].arguments[side], variables);
    const std::span operands = std::span(term.arguments).subspan(is_conditional ? 1 : 0);
    std::string first = evaluate(operands[0], variables);
    if (term.text == kAnnotated) {
      const std::string& wanted = operands[1].text;
      if (is_reporting_ && !first.empty() && is_real_type(first) != is_real_type(wanted))
        out_.warn(term.position,
                  fmt::format("this is {}, and its function says {}; an annotation converts "
                              "nothing, so cast it",
                              first, wanted));
      return first;
    }
    if (term.text == "cast") {
      if (!is_numeric(term.arguments[1].text))
        report(term.arguments[1].position, "only numbers can be cast");
      return term.arguments[1].text;
    }
    const std::string second = operands.size() == 2 ? evaluate(operands[1], variables) : first;
    if (term.text == "pow") return "f64";
    if (!first.empty() && !second.empty() && is_real_type(first) != is_real_type(second))
      report(term.position, fmt::format("this mixes {} with {}; cast one", first, second));
    return first.empty() ? second : first;
  }

  Module& module_;
  Translation& out_;
  std::map<std::string, std::vector<std::string>> columns_;
  /// Of the atoms that are in no clause.
  std::map<const Term*, VariableTypes> lone_variables_;
  /// The types of columns and variables that must agree, and were both unknown when that was seen.
  std::unordered_map<const std::string*, std::vector<std::string*>> ties_;
  bool has_changed_ = true, is_first_round_ = true, is_reporting_ = false;
};

}  // namespace

std::vector<VariableTypes> check_types(Module& module, Translation& out) {
  return TypeChecker(module, out).run();
}

}  // namespace spiketrace::logic::xlog
