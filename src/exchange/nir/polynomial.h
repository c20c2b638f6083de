#pragma once

#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "graph/step.h"

namespace spiketrace::exchange::nir {

/// The nodes that a term multiplies, sorted. None for the constant term.
using Monomial = std::vector<NodeId>;

/// A value, position by position, as a sum of products of the nodes that NIR has a counterpart for.
/// Each term has a coefficient for each position.
using Polynomial = std::map<Monomial, std::vector<double>>;

/// Opens up the element-wise arithmetic of a frozen step. It stops at the input, at states old and
/// new, at spikes, and at what mixes positions, and refuses any other function.
class Expander {
 public:
  explicit Expander(const Step& step);

  Polynomial operator()(NodeId id) const;
  /// The same, but it opens up even a new state.
  Polynomial opened(NodeId id) const;

 private:
  Polynomial multiply(const Polynomial& a, const Polynomial& b, NodeId id) const;

  const Step& step_;
  std::set<NodeId> new_states_;
  mutable std::map<NodeId, Polynomial> known_;
};

/// Names the operation, and the state that it acts on, whose path tells which part of a layer it
/// is.
[[noreturn]] void refuse_node(const Step& step, NodeId id, std::string_view why = "");

}  // namespace spiketrace::exchange::nir
