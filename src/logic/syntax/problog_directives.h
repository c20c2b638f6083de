#pragma once

#include "logic/syntax/lp_checks.h"

namespace spiketrace::logic {

/// To ProbLog, `evidence` and `query` are directives, and to clingo they are atoms like any other.
/// So they matter only in a program with probabilities or inputs. There `evidence` is refused if it
/// speaks of one of the program's predicates and no rule reads it. Other uses draw a warning.
class ProbLogDirectives {
 public:
  /// `statement` ends with its full stop.
  void note(Tokens statement);
  void report(Translation& out) const;

 private:
  struct Stated {
    Token name;
    /// The first name among its arguments.
    std::string_view subject;
    bool is_fact_with_variables;
  };

  std::vector<Stated> stated_;
  /// Names that stand outside parentheses: anywhere, and in a body.
  std::set<std::string_view> predicates_, read_;
};

}  // namespace spiketrace::logic
