#pragma once

#include <optional>

#include "logic/ground/ground_program.h"

namespace spiketrace::logic {

/// Rules with one head each, which settle every row from those given, with no search. The rows
/// begin with a local program's atoms; row 0 is true where a constraint is violated.
struct Circuit {
  /// A stratum's negative literals are settled before it.
  struct Stratum {
    std::vector<GroundRule> rules;
    bool is_recursive = false;
  };

  Atom rows = 0;
  /// The rows after the program's atoms that are given, and not derived.
  std::int32_t guesses = 0;
  std::vector<Stratum> strata;
};

/// Given the inputs, the modal atoms and the guesses, it derives one interpretation, and leaves row
/// 0 false just if that is a stable model. Each stable model has one such guess. Nothing where a
/// disjunction lies on a positive cycle, since minimality then needs a search.
std::optional<Circuit> model_circuit(const GroundProgram& local);

inline constexpr const char* kHardDisjunction =
    "a disjunction in the program has over 24 atoms, or two on one positive cycle; write it as a "
    "choice";

/// Given the modal atoms, it bounds the stable models from below and above, and sets row 0 where
/// those bounds already refute the candidate.
Circuit bounds_circuit(const GroundProgram& local);

/// The same with only conjunctions, or nothing if that takes more than `most_literals`.
std::optional<Circuit> without_weights(Circuit circuit, std::int64_t most_literals);

/// Whether knowledge can support itself, so that FAEEL may differ from G91.
bool has_knowledge_cycle(const GroundProgram& local);

}  // namespace spiketrace::logic
