#pragma once

#include <functional>
#include <optional>

#include "logic/ground/ground_program.h"
#include "logic/syntax/clingo.h"

namespace spiketrace::logic {

/// What the solver has assigned so far.
class Assignment {
 public:
  Assignment(const clingo::Object* assignment, const std::vector<Literal>& solver_literals)
      : assignment_(assignment), solver_literals_(solver_literals) {}

  bool is_true(Literal literal) const;
  /// How many decisions stand.
  std::int64_t level() const { return clingo::api().assignment_decision_level(assignment_); }

 private:
  const clingo::Object* assignment_;
  const std::vector<Literal>& solver_literals_;
};

/// Steers a search. It changes which models come first, and never which there are.
class Guide {
 public:
  virtual ~Guide() = default;
  /// An open literal to make true, or 0 to let the solver choose. It must not throw.
  virtual Literal decide(const Assignment& assignment) = 0;
};

/// clingo's solver, on one ground program.
class StableModels {
 public:
  using IsTrue = std::function<bool(Atom)>;

  /// Consequences are found among the atoms from `first_reported` to `last_reported`. Models that
  /// agree on `projection`, if there is one, count as one.
  StableModels(const GroundProgram& program, Atom first_reported, Atom last_reported,
               const std::vector<Atom>& projection = {});

  /// Before any search. `guide` must outlive those, and each gives up after so many conflicts.
  void follow(Guide& guide, std::int64_t most_conflicts);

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
  void configure(const char* option, const std::string& value);

  clingo::Control control_;
  /// clingo's number for each atom.
  std::vector<Atom> atoms_;
  const char* mode_ = "auto";
  Guide* guide_ = nullptr;
  /// For the guide: the solver's literal for each atom.
  std::vector<Literal> solver_literals_;
};

}  // namespace spiketrace::logic
