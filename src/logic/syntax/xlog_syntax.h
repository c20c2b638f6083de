#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "logic/syntax/terms.h"
#include "logic/syntax/translation.h"

// An xlog program, as it is written.
namespace spiketrace::logic::xlog {

/// An atom is a compound. In an expression, a compound is a function or an operator.
struct Term {
  enum class Kind : std::uint8_t { variable, wildcard, number, symbol, compound, list, cons };

  /// Such as "edge/2".
  std::string predicate() const { return text + "/" + std::to_string(arguments.size()); }
  void collect_variables(std::vector<const Term*>& found) const {
    if (kind == Kind::variable || kind == Kind::wildcard) found.push_back(this);
    for (const Term& argument : arguments) argument.collect_variables(found);
  }
  std::vector<const Term*> variables() const {
    std::vector<const Term*> found;
    collect_variables(found);
    return found;
  }
  /// Without wildcards, and each once.
  std::vector<std::string> variable_names() const;
  /// As clingo spells it.
  std::string for_clingo() const;

  Kind kind = Kind::symbol;
  std::string text;
  Position position;
  std::vector<Term> arguments;
  Number number;
};

struct Literal {
  /// A comparison or an assignment is a compound of its two sides.
  enum class Kind : std::uint8_t {
    atom,
    know,
    possible,
    comparison,
    assignment,
    built_in,
    findall
  };

  bool is_modal() const { return kind == Kind::know || kind == Kind::possible; }
  bool is_positive_atom() const { return kind == Kind::atom && !is_negated; }
  bool has_atom() const { return kind == Kind::atom || kind == Kind::findall || is_modal(); }

  /// The rest of a findall, whose `term` is its goal.
  struct Collection {
    Term entry, list;
    /// The goal's variables that earlier literals bind.
    std::vector<std::string> keys;
  };

  Kind kind = Kind::atom;
  bool is_negated = false;
  Term term;
  std::optional<Collection> collection;
};

/// A fact has no body, and a constraint no head.
struct Clause {
  /// A probabilistic rule is a clause for each atom in its head.
  struct Option {
    /// Among the translation's probabilistic rules, and in that rule's head.
    std::size_t rule = 0, index = 0;
    /// Of all of that head's atoms: numbers or variables.
    std::vector<Term> probabilities;
  };

  bool has_aggregate() const;

  std::optional<Term> head;
  std::vector<Literal> body;
  Position position;
  std::optional<Option> option;
  /// A further condition, from magic sets. It makes no variable safe.
  std::optional<Term> guard;
};

/// `func f(X) = value.`, or `func f(X) = Value :- body.`
struct Function {
  /// Its name and parameters.
  Term head;
  Term value;
  std::vector<Literal> body;
  /// Of each parameter and then of the result. They are empty where none is written.
  std::vector<std::string> types;
  bool is_private = false;
};

/// Exclusive facts.
struct ChoiceOfAtoms {
  std::vector<std::pair<double, Term>> options;
  std::optional<Choice::Reading> reading;
};

struct Declaration {
  std::vector<std::string> names, types;
  bool is_private = false;
  Position position;
};

struct Import {
  std::string path;
  /// Empty for all.
  std::vector<std::string> names;
  Position position;
};

struct Pragma {
  std::string key, value;
  Position position;
};

struct Module {
  /// By predicate.
  std::map<std::string, Declaration> declarations;
  std::vector<Clause> clauses;
  /// The facts that have only numbers and symbols are here, and not among the clauses.
  std::vector<FactTable> facts;
  std::vector<Function> functions;
  /// The atoms of `?- a.`, and of `query(a).`
  std::vector<Term> queries, probability_queries;
  std::vector<ChoiceOfAtoms> choices;
  std::vector<Import> imports;
  std::vector<Pragma> pragmas;
};

/// In an expression: its first argument, which a function's annotation says is of the second's
/// type.
inline constexpr const char* kAnnotated = "__st_annotated";

bool is_aggregate(const Term& head_argument);
/// The constraint that makes a ground atom true, or false.
Clause evidence_clause(Term atom, bool holds, const Position& where);

Module parse(const Source& source, Translation& out);
/// Ground atoms, one a line.
std::vector<Term> parse_atoms(const Source& source, Translation& out);
/// The entry files, with all that they import.
Module load(const std::vector<Source>& sources,
            const std::vector<std::filesystem::path>& search_path, Translation& out);

}  // namespace spiketrace::logic::xlog
