#pragma once

#include <vector>

#include "compiler/credit.h"

namespace spiketrace {

/// A site, with a name for its traces that survives saving and loading.
struct NamedSite {
  NodeId node = -1;
  std::string name;
};

/// Checks a rule's settings, and fills in its defaults.
Rule checked(Rule rule);

/// Adds the credit that the rule's traces carry.
void add_trace_credit(Credit& credit, const std::vector<Group>& groups);

/// D-RTRL: one trace for each weight, neuron and state.
void trace_per_parameter(Credit& credit, const Group& group, const std::vector<NamedSite>& sites);

/// pp_prop: one trace for each input of a product, and one for each neuron and state.
void trace_factorized(Credit& credit, const Group& group, const std::vector<NamedSite>& sites);

}  // namespace spiketrace
