#pragma once

#include <map>
#include <vector>

#include "logic/circuit/diagrams.h"

namespace spiketrace::logic {

/// x = constant, or any of factor[j] and x_j. Rules with at most one atom of their own cycle, such
/// as those of reachability, make such equations.
struct LinearEquation {
  Node constant = kFalse;
  std::map<std::size_t, Node> factors;
};

/// Whether eliminating the unknowns in their order takes only a few operations for each factor.
bool is_narrow(const std::vector<LinearEquation>& equations);

/// The least solution, by Gaussian elimination. Iterating to a fixpoint would rebuild each
/// unknown's diagram in every round, and this builds it once.
std::vector<Node> least_solution(std::vector<LinearEquation> equations, Diagrams& diagrams);

}  // namespace spiketrace::logic
