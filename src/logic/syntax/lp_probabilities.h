#pragma once

#include <optional>

#include "logic/syntax/lexer.h"

// The parts of ProbLog's syntax for probabilities, among the tokens of clingo's language.
namespace spiketrace::logic {

/// `0.2::a(X)`
struct AnnotatedAtom {
  /// A decimal number or a fraction, or else a variable's name.
  std::variant<double, std::string> probability;
  Tokens atom;
};

/// Reads `0.2::a(X); 0.8::b(X)`. It is empty after an error.
std::vector<AnnotatedAtom> read_annotated_atoms(Tokens head, Translation& out);

/// The variables whose values tell a rule's instances apart: all that its body can bind, and so not
/// those within an aggregate or a conditional literal. A wildcard in a positive atom is among them.
std::vector<const Token*> variables_of_instances(Tokens body);

}  // namespace spiketrace::logic
