#pragma once

#include <vector>

#include "compiler/rules/credit.h"

namespace spiketrace {

/// D: how each of a neuron's old states moves its own update, under the rule's recursion and scope.
class Transition {
 public:
  /// `leak` is D under scalar_leak.
  Transition(Credit& credit, const Group& group, double leak);

  /// The old states' cotangents, for `seeds` on the update. `local` is their local pull-back.
  std::vector<Expr> pull_back(const Derivatives& seeds, const Derivatives& local) const;
  /// The update's tangents, for those of the old states and of some sites.
  Derivatives push_forward(const std::vector<Expr>& old_states, Derivatives sites) const;

 private:
  Derivatives through_diagonals(NodeId previous) const;
  Derivatives from_whole_jacobian(NodeId previous) const;
  bool has_only_parallel_matrices() const;

  Credit& credit_;
  const Group& group_;
  std::vector<NodeId> previous_;
  /// For each old state, its slope at each node. Empty where D is the local derivative.
  std::vector<Derivatives> slopes_;
};

}  // namespace spiketrace
