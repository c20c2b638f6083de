#pragma once

#include <memory>
#include <unordered_map>

#include "logic/ground/ground_program.h"
#include "logic/ground/watch.h"
#include "logic/syntax/clingo.h"
#include "logic/syntax/translation.h"

namespace spiketrace::logic {

struct Grounding {
  struct Named {
    std::string name;
    Atom atom;
  };
  struct Hidden {
    clingo::Symbol symbol;
    Atom atom;
  };

  GroundProgram program;
  /// The user's atoms, in order of name.
  std::vector<Named> named;
  /// The rows of queries, and xlog's violated constraints.
  std::vector<Hidden> query_rows, violations;
  /// Atoms that must turn out to be facts, since an aggregate counted them as such.
  std::vector<std::pair<Atom, Position>> aggregated;
  /// By rule, which of the translation's constraints it is an instance of.
  std::unordered_map<std::int32_t, int> constraint_of;
};

/// Errors in the program are a ValueError with up to 20 of them.
Grounding ground(const std::shared_ptr<Translation>& translation, const ProgramOptions& options,
                 const Watch& watch);

}  // namespace spiketrace::logic
