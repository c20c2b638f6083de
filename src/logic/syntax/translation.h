#pragma once

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "logic/syntax/expression.h"
#include "spiketrace/logic/program.h"

namespace spiketrace::logic {

/// A place in a source. Lines and columns count from 1.
struct Position {
  /// "file:line:column: severity: message", with the line and a mark below it.
  std::string describe(const char* severity, const std::string& message) const;
  /// Moves past `text`.
  void advance(std::string_view text);

  /// "file:line".
  std::string place() const;

  const Source* source = nullptr;
  int line = 1, column = 1;
};

inline constexpr const char* kInvalidChoice =
    "these probabilities are negative or add up to more than 1; correct them";

/// At most one of its options holds.
struct Choice {
  struct Option {
    /// Empty for an instance of a probabilistic rule.
    std::string atom;
    double probability = 0;
  };
  /// For a choice that `nn(...)` declares: whose outputs give its probabilities, and for which
  /// member of the group.
  struct Reading {
    std::size_t network = 0;
    std::int64_t member = 0;
  };
  /// One way in which the choice can fall: on one of its options, or on none of them.
  struct Case {
    std::optional<std::size_t> option;
    double probability = 0;
  };

  /// Whether the probabilities are 0 or more, and add up to at most 1.
  bool is_valid() const;
  /// Those that can happen, in the order of the options, and with "none of them" last.
  std::vector<Case> cases() const;

  std::vector<Option> options;
  std::optional<Reading> reading;
};

struct Network {
  std::string name;
  std::vector<std::string> labels;
};

/// Facts that clingo gets as symbols, from the call @facts(i), which is many times faster than
/// text.
struct FactTable {
  std::size_t rows() const { return cells.size() / arity; }
  clingo::Symbol atom_at(std::size_t row) const {
    return clingo::function(name.c_str(), std::span(cells).subspan(row * arity, arity));
  }
  std::string predicate() const { return name + "/" + std::to_string(arity); }

  std::string name;
  std::size_t arity = 1;
  /// Row by row.
  std::vector<clingo::Symbol> cells;
  /// Of each cell. Empty for a Relation, which has only `origin`.
  std::vector<Position> positions;
  Position origin;
};

/// `?- p(X).`
struct RowQuery {
  std::string predicate;
  std::vector<std::string> columns;
  /// Whether its rows are the predicate's own atoms. Otherwise they are __st_query(i, ...).
  bool is_whole_relation = false;
};

/// What the front ends make of some sources: one program in clingo's language, and all that is
/// needed to speak of it in the user's terms.
///
/// A subjective literal is the theory atom &k(a) or &m(a); &n(a) and &o(a) are those of "not a",
/// and &l(a) is &k of "not not a". Input i is the external __st_input(i). Constraint i has the
/// external __st_constraint(i) in its body, by which the grounder tells where an instance comes
/// from. To be explained, rule i likewise has the fact __st_rule(i). An instance of probabilistic
/// rule i has the externals __st_option(i, its variables, its probabilities, k). A probability is
/// asked for by __st_asked(atom).
struct Translation {
  /// Keeps a source for as long as positions point into it.
  const Source& keep(Source source);
  /// Adds lines that stand as they do in their source, from `start` on.
  void add_verbatim(std::string_view lines, const Position& start);
  /// Adds one line, all of which comes from `origin`.
  void add_line(const std::string& line, const Position& origin);
  /// Makes the ground `atom` an input.
  void add_input(const std::string& atom, const Position& origin);
  void add_choice(Choice choice, const Position& origin);
  /// Adds `head :- body.`, with its mark if rules are to be explained.
  void add_rule(const std::string& head, std::vector<std::string> body, const Position& origin);
  void add_facts(FactTable table);
  /// Asks for the probability of each instance of `atom`.
  void add_probability_query(const std::string& atom, bool is_ground, const Position& origin);
  /// The literal that marks the constraint at `origin`.
  std::string mark_constraint(const Position& origin);
  std::string mark_rule(const Position& origin);
  /// Where a line and column of `text` come from.
  std::optional<Position> origin_of(int line, int column) const;

  bool lists_views() const { return explains || !queries_only || !has_queries; }

  void error(const Position& where, const std::string& message);
  void error(const std::string& described);
  void error(const FactTable& table, std::size_t cell, const std::string& message);
  /// Past 20 warnings, one last says that there are more.
  void warn(const Position& where, const std::string& message);
  /// One that has no place, and may come up in each call.
  void warn_once(const std::string& message);
  void warn_of_empty(const Position& where, const std::string& signature);
  /// Passes on the warnings that it has not passed on before.
  void announce_warnings(const std::function<void(const std::string&)>& on_warning);
  /// A ValueError with all that have been found, if any have.
  void throw_errors() const;

  /// Set before the front end runs. `group` is only for a loss: the readings that it spans.
  bool explains = false;
  bool queries_only = false;
  std::optional<std::int64_t> group;

  std::string semantics;
  /// Of the single-model evaluation.
  std::int64_t most_rounds = 0;

  std::string text;
  std::vector<FactTable> facts;
  /// Signatures such as "p/1", if there is a `#show`.
  std::optional<std::set<std::string>> shown;
  std::vector<RowQuery> queries;
  /// Whether the user wrote any query, of rows or of probabilities.
  bool has_queries = false;
  /// Signatures of which magic sets derive only some rows.
  std::set<std::string> partial;
  int inputs = 0;
  /// Their options are the last inputs, in order.
  std::vector<Choice> choices;
  std::vector<Network> networks;
  /// The calls that the grounder makes back. Only those for `is` have a formula.
  struct Call {
    Position position;
    std::optional<Formula> formula;
  };
  std::vector<Call> calls;
  /// Only the single-model evaluation keeps the constraints with a modal literal apart.
  std::vector<Position> rules, probabilistic_rules, constraints, modal_constraints;
  /// Whether the front end has seen to predicates that nothing defines, or clingo is to.
  bool has_checked_predicates = false;
  /// How often each operator is written: know, possible, not know and not possible.
  std::array<std::uint64_t, 4> operators{};
  std::vector<std::string> errors, warnings;

 private:
  struct Origin {
    Position start;
    bool is_verbatim;
  };

  bool has_room_for_warning();

  std::deque<Source> sources_;
  /// By the first line of `text` that each covers.
  std::map<int, Origin> origins_;
  int lines_ = 0;
  std::size_t announced_ = 0;
};

}  // namespace spiketrace::logic
