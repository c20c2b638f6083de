#pragma once

#include <vector>

#include "logic/ground/ground_program.h"

namespace spiketrace::logic {

/// A program whose stable models are the candidates that prove themselves.
///
/// Knowledge is about every belief set, but often it follows with no reasoning by cases: an atom is
/// *sure* if one of its rules has a sure body, and *ruled out* if each has a literal that is ruled
/// out (Fitting's three-valued semantics). A conformant plan whose goal is sure in this way is
/// found by one search, where learning from counterexamples takes a round for each initial state.
struct ProofProgram {
  /// `base` has rules in place of its inputs. Its modal atoms keep their numbers.
  explicit ProofProgram(const GroundProgram& base);

  /// Under `condition`, a modal literal, `proof` must be derived.
  struct Goal {
    Literal condition;
    Atom proof;
  };

  /// The rules of each atom come in the order in which they are best tried: first those that reach
  /// furthest back, such as a fluent's inertia.
  GroundProgram program;
  std::vector<Goal> goals;
};

}  // namespace spiketrace::logic
