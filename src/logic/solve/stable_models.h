#pragma once

#include <functional>
#include <optional>

#include "logic/ground/ground_program.h"
#include "logic/syntax/clingo.h"

namespace spiketrace::logic {

/// clingo's solver, on one ground program.
class StableModels {
 public:
  using IsTrue = std::function<bool(Atom)>;

  /// Consequences are found among the atoms from `first_reported` to `last_reported`. Models that
  /// agree on `projection`, if there is one, count as one.
  StableModels(const GroundProgram& program, Atom first_reported, Atom last_reported,
               const std::vector<Atom>& projection = {});

  /// Until `visit` returns false.
  void for_each(const std::vector<Literal>& assumed,
                const std::function<bool(const IsTrue&)>& visit);
  /// The atoms in every model, or in some. Nothing if there is no model.
  std::optional<std::vector<Atom>> cautious(const std::vector<Literal>& assumed) {
    return consequences("cautious", assumed);
  }
  std::optional<std::vector<Atom>> brave(const std::vector<Literal>& assumed) {
    return consequences("brave", assumed);
  }

  /// From any thread. What the search then returns means nothing.
  void interrupt() const { clingo::api().control_interrupt(control_.get()); }

 private:
  std::optional<std::vector<Atom>> consequences(const char* mode,
                                                const std::vector<Literal>& assumed);
  void solve(const char* mode, const std::vector<Literal>& assumed,
             const std::function<bool(const clingo::Object* model)>& visit);
  std::vector<Literal> translated(std::vector<Literal> literals) const;

  clingo::Control control_;
  /// clingo's number for each atom.
  std::vector<Atom> atoms_;
  const char* mode_ = "auto";
};

}  // namespace spiketrace::logic
