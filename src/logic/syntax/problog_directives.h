#pragma once

#include "logic/syntax/lp_checks.h"

namespace spiketrace::logic {

/// To ProbLog, `evidence` and `query` are directives, and to clingo they are atoms like any other.
/// A fact of either is a directive if the program has probabilities or inputs, it speaks of one of
/// the program's predicates, and no rule reads it. In such a program, other uses draw a warning.
class ProbLogDirectives {
 public:
  /// `statement` ends with its full stop. Returns whether it may be a directive, in which case the
  /// caller leaves it out of the text.
  bool note(Tokens statement, bool is_in_base_part);
  /// An atom that comes from outside, whose predicate is the program's too.
  void note_input(std::string_view atom);
  /// Once the whole program has been seen, adds each of those as a directive or as a fact.
  void write(Translation& out) const;

 private:
  bool is_directive(Tokens statement) const;

  /// Without their full stops.
  std::vector<std::vector<Token>> held_;
  /// The names of those that head a rule.
  std::vector<Token> derived_;
  /// Names that stand outside parentheses: anywhere, and in a body.
  std::set<std::string_view> predicates_, read_;
};

}  // namespace spiketrace::logic
