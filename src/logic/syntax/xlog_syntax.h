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

  Kind kind = Kind::symbol;
  std::string text;
  Position position;
  std::vector<Term> arguments;
  Number number;
};

struct Literal {
  /// A comparison or an assignment is a compound of its two sides.
  enum class Kind : std::uint8_t { atom, know, possible, comparison, assignment };

  bool is_modal() const { return kind == Kind::know || kind == Kind::possible; }
  bool has_atom() const { return kind == Kind::atom || is_modal(); }

  Kind kind = Kind::atom;
  bool is_negated = false;
  Term term;
};

/// A fact has no body, and a constraint no head.
struct Clause {
  std::optional<Term> head;
  std::vector<Literal> body;
  Position position;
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
  /// The atoms of `?- a.`, and of `query(a).`
  std::vector<Term> queries, probability_queries;
  /// Exclusive facts, with their probabilities.
  std::vector<std::vector<std::pair<double, Term>>> choices;
  std::vector<Import> imports;
  std::vector<Pragma> pragmas;
};

inline constexpr const char* kNoEvidence =
    "'evidence' is not supported; write a constraint, ':- not a().' for true and ':- a().' for "
    "false";

bool is_aggregate(const Term& head_argument);

Module parse(const Source& source, Translation& out);
/// Ground atoms, one a line.
std::vector<Term> parse_atoms(const Source& source, Translation& out);
/// The entry files, with all that they import.
Module load(const std::vector<Source>& sources,
            const std::vector<std::filesystem::path>& search_path, Translation& out);

}  // namespace spiketrace::logic::xlog
