#pragma once

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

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

struct ChoiceOption {
  std::string atom;
  double probability = 0;
};

/// What the front ends make of some sources: one program in clingo's language, and all that is
/// needed to speak of it in the user's terms.
///
/// A subjective literal is the theory atom &k(a) or &m(a); &n(a) and &o(a) are those of "not a",
/// and &l(a) is &k of "not not a". Input i is the external __st_input(i). Constraint i has the
/// external __st_constraint(i) in its body, by which the grounder tells where an instance comes
/// from.
struct Translation {
  /// Keeps a source for as long as positions point into it.
  const Source& keep(Source source);
  /// Adds lines that stand as they do in their source, from `start` on.
  void add_verbatim(std::string_view lines, const Position& start);
  /// Adds one line, all of which comes from `origin`.
  void add_line(const std::string& line, const Position& origin);
  /// Makes the ground `atom` an input.
  void add_input(const std::string& atom, const Position& origin);
  /// At most one of the options holds. `terms` spells their atoms for clingo.
  void add_choice(const std::vector<ChoiceOption>& options, const std::vector<std::string>& terms,
                  const Position& origin);
  /// The literal that marks the constraint at `origin`.
  std::string mark_constraint(const Position& origin);
  /// Where a line and column of `text` come from.
  std::optional<Position> origin_of(int line, int column) const;

  void error(const Position& where, const std::string& message);
  void error(const std::string& described);
  /// Past 20 warnings, one last says that there are more.
  void warn(const Position& where, const std::string& message);
  void warn_of_empty(const Position& where, const std::string& signature);
  /// A ValueError with all that have been found, if any have.
  void throw_errors() const;

  std::string text;
  /// Signatures such as "p/1", if there is a `#show`.
  std::optional<std::set<std::string>> shown;
  /// Query i has the rows __st_query(i, ...).
  std::vector<std::string> queries;
  int inputs = 0;
  /// Their options are the last inputs, in order.
  std::vector<std::vector<ChoiceOption>> choices;
  /// Where the calls that the grounder makes back come from, and the constraints. Only the
  /// single-model evaluation keeps those with a modal literal apart.
  std::vector<Position> calls, constraints, modal_constraints;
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

  std::deque<Source> sources_;
  /// By the first line of `text` that each covers.
  std::map<int, Origin> origins_;
  int lines_ = 0;
};

}  // namespace spiketrace::logic
