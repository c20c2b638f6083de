#pragma once

#include <vector>

#include "logic/solve/proof_program.h"
#include "logic/solve/stable_models.h"

namespace spiketrace::logic {

/// Makes the solver's decisions by chaining backwards from the goals, as a planner does (after
/// Rintanen 2012).
///
/// A modal atom that is still open counts as false: no action is taken without a reason. The guide
/// finds a goal that would then fail, follows its rules down to an open modal atom that would help,
/// and makes that true. The solver's own heuristic knows nothing of goals, and gets lost among the
/// ways to fit n actions into n steps.
class GoalGuide : public Guide {
 public:
  /// `proofs` must outlive it.
  explicit GoalGuide(const ProofProgram& proofs);

  Literal decide(const Assignment& assignment) override;

 private:
  /// What an atom or a body needs: an open modal atom to be true, or one of these two.
  static constexpr Atom kNothing = 0, kImpossible = -1;

  Atom need_of(Literal literal, const Assignment& assignment);
  Atom need_of(const GroundRule& rule, const Assignment& assignment);

  const ProofProgram& proofs_;
  std::vector<bool> is_modal_;
  std::vector<std::vector<const GroundRule*>> rules_of_;
  /// By atom: its need, and the decision for which that was worked out.
  std::vector<Atom> needs_;
  std::vector<std::int64_t> seen_at_;
  std::int64_t decisions_ = 0;
  /// While no goal needs anything, the modal atoms are made false in turn, one at each level.
  std::size_t next_to_deny_ = 0;
  std::int64_t level_of_next_denial_ = -1;
};

}  // namespace spiketrace::logic
