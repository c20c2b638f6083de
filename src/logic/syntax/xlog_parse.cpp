#include <fmt/core.h>

#include <algorithm>

#include "logic/syntax/neural.h"
#include "logic/syntax/xlog_term_parser.h"

namespace spiketrace::logic::xlog {
namespace {

class StatementParser : public TermParser {
 public:
  using TermParser::TermParser;

  Module module() {
    repeat([&] { statement(); });
    return std::move(module_);
  }

 private:
  void statement() {
    const Position start = peek().position;
    // A keyword followed by a parenthesis names a predicate.
    const auto keyword = [&](std::string_view word) { return !peek(1).is("(") && accept(word); };
    if (accept("#pragma")) return pragma();
    const bool is_private = keyword("private");
    if (keyword("func")) {
      function(is_private);
    } else if (is_private) {
      expect("pred");
      declaration(true);
    } else if (keyword("pred")) {
      declaration(false);
    } else if (keyword("domain")) {
      const std::string alias = name();
      expect(":");
      aliases_[alias] = type();
    } else if (keyword("use")) {
      import(start);
    } else if (accept("?-")) {
      module_.queries.push_back(atom());
    } else if (peek(1).is("::")) {
      choice(start);
    } else if (peek().is("nn") && is_annotation_ahead()) {
      network(start);
    } else {
      clause(start);
    }
    expect(".");
  }

  std::vector<Literal> body() {
    std::vector<Literal> literals;
    for (bool more = accept(":-"); more; more = accept(",")) literals.push_back(literal());
    return literals;
  }

  void clause(const Position& start) {
    Clause made{.position = start};
    if (!peek().is(":-")) made.head = atom();
    if (made.head && peek().is("::"))
      refuse(start, made.head->text == "learnable"
                        ? "'learnable' rules are not supported; write the rule itself"
                        : "only a probability can stand before '::'; give a number");
    made.body = body();
    if (made.body.empty() && (add_directive(*made.head) || add_to_table(*made.head))) return;
    module_.clauses.push_back(std::move(made));
  }

  /// As in xlog, `query` and `evidence` are statements only when they speak of an atom.
  bool add_directive(const Term& fact) {
    if (fact.arguments.empty() || fact.arguments[0].kind != Kind::compound) return false;
    const Term& subject = fact.arguments[0];
    const std::string& value = fact.arguments.back().text;
    if (fact.predicate() == "query/1") {
      module_.probability_queries.push_back(subject);
      return true;
    }
    if (fact.predicate() != "evidence/2" || (value != "true" && value != "false")) return false;
    if (!subject.variables().empty())
      refuse(subject.position, "evidence is a ground atom; give a value for each variable");
    module_.clauses.push_back(evidence_clause(subject, value == "true", fact.position));
    return true;
  }

  bool add_to_table(const Term& fact) {
    const auto is_plain = [](const Term& cell) {
      return cell.kind == Kind::number || cell.kind == Kind::symbol;
    };
    if (fact.arguments.empty() || fact.text == "evidence" ||
        !std::ranges::all_of(fact.arguments, is_plain))
      return false;
    const auto [entry, is_new] = tables_.try_emplace(fact.predicate(), module_.facts.size());
    if (is_new)
      module_.facts.push_back(
          {.name = fact.text, .arity = fact.arguments.size(), .origin = fact.position});
    FactTable& table = module_.facts[entry->second];
    for (const Term& cell : fact.arguments) {
      table.cells.push_back(cell.kind == Kind::number ? number_symbol(cell.number)
                                                      : text_symbol(cell.text));
      table.positions.push_back(cell.position);
    }
    return true;
  }

  void pragma() {
    Pragma made{.position = peek().position};
    made.key = name();
    expect("=");
    if (accept("-")) made.value = "-";
    made.value += take().text;
    module_.pragmas.push_back(made);
  }

  void declaration(bool is_private) {
    Declaration made{.is_private = is_private, .position = peek().position};
    const std::string predicate = name();
    expect("(");
    list_until(")", [&] {
      made.names.push_back(peek(1).is(":") ? name() : "");
      accept(":");
      made.types.push_back(type());
    });
    const auto [entry, is_new] =
        module_.declarations.try_emplace(fmt::format("{}/{}", predicate, made.types.size()), made);
    if (entry->second.types != made.types)
      refuse(made.position, fmt::format("{} is declared otherwise on line {}; keep one",
                                        entry->first, entry->second.position.line));
  }

  void import(const Position& start) {
    Import made{name(), {}, start};
    while (accept("/")) made.path += "/" + name();
    if (accept("::")) {
      expect("{");
      list_until("}", [&] { made.names.push_back(name()); });
    }
    module_.imports.push_back(made);
  }

  void function(bool is_private) {
    Function made{.head = {Kind::compound, "", peek().position}, .is_private = is_private};
    made.head.text = name();
    expect("(");
    list_until(")", [&] {
      if (!peek().is_variable()) expected("a variable");
      made.head.arguments.push_back(term());
      made.types.push_back(accept(":") ? type() : "");
    });
    const bool has_result_type = accept("-");
    if (has_result_type) expect(">");
    made.types.push_back(has_result_type ? type() : "");
    expect("=");
    made.value = function_value();
    if (made.value.kind == Kind::variable) made.body = body();
    module_.functions.push_back(std::move(made));
  }

  /// Facts with probabilities, or a rule whose head has them.
  void choice(const Position& start) {
    std::vector<Term> probabilities, atoms;
    do {
      if (peek().kind != Token::Kind::number && !peek().is_variable()) expected("a probability");
      probabilities.push_back(term());
      expect("::");
      atoms.push_back(atom());
    } while (accept(";"));
    const std::vector<Literal> literals = body();
    if (literals.empty()) {
      ChoiceOfAtoms& made = module_.choices.emplace_back();
      for (std::size_t k = 0; k < atoms.size(); ++k) {
        if (probabilities[k].kind != Kind::number)
          refuse(probabilities[k].position, "a fact's probability is a number; give one");
        made.options.emplace_back(to_real(probabilities[k].number), atoms[k]);
      }
      return;
    }
    for (std::size_t k = 0; k < atoms.size(); ++k) {
      module_.clauses.push_back(
          {atoms[k], literals, start,
           Clause::Option{out_.probabilistic_rules.size(), k, probabilities}});
      if (module_.clauses.back().has_aggregate())
        refuse(atoms[k].position, "an aggregate cannot have a probability; use two rules");
    }
    out_.probabilistic_rules.push_back(start);
  }

  bool is_annotation_ahead() {
    std::size_t ahead = 0;
    while (!peek(ahead).is(".") && !peek(ahead).is("::") && peek(ahead).kind != Token::Kind::end)
      ++ahead;
    return peek(ahead).is("::");
  }

  void network(const Position& start) {
    std::vector<Token> tokens;
    while (!peek().is(".") && peek().kind != Token::Kind::end) tokens.push_back(take());
    for (const Choice& declared : declare_network(tokens, out_)) {
      std::string text;
      for (const Choice::Option& option : declared.options) text += option.atom + "\n";
      ChoiceOfAtoms& made = module_.choices.emplace_back(ChoiceOfAtoms{{}, declared.reading});
      for (Term& instance : parse_atoms(out_.keep({"", text}), out_)) {
        place_at(start, instance);
        made.options.emplace_back(0, std::move(instance));
      }
    }
  }

  static void place_at(const Position& where, Term& term) {
    term.position = where;
    for (Term& argument : term.arguments) place_at(where, argument);
  }

  Module module_;
  /// By predicate, the place of its table among the module's.
  std::map<std::string, std::size_t> tables_;
};

}  // namespace

Module parse(const Source& source, Translation& out) {
  return StatementParser(source, out).module();
}

std::vector<Term> parse_atoms(const Source& source, Translation& out) {
  TermParser parser(source, out);
  std::vector<Term> atoms;
  parser.repeat([&] { atoms.push_back(parser.atom()); });
  return atoms;
}

}  // namespace spiketrace::logic::xlog
