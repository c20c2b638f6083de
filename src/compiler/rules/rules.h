#pragma once

#include <vector>

#include "compiler/rules/credit.h"

namespace spiketrace {

/// A site, with a name for its traces that survives saving and loading.
struct NamedSite {
  NodeId node = -1;
  std::string name;
};

using Sites = std::vector<NamedSite>;

/// Adds the credit that the rule's traces carry.
void add_trace_credit(Credit& credit);

/// D-RTRL and e-prop: one trace for each weight, neuron and state.
void trace_per_parameter(Credit& credit, const Group& group, const Sites& sites);

/// pp_prop: one trace for each input of a product, and one for each neuron and state.
void trace_factorized(Credit& credit, const Group& group, const Sites& sites);

/// SnAp: one trace for each weight, each neuron near the one that it drives, and each state.
void trace_neighbourhoods(Credit& credit, const Group& group, const Sites& sites);

/// UORO: one random direction in the states, and one trace for each weight.
void trace_projected(Credit& credit, const Group& group, const Sites& sites);

/// DNI: adds a synthesiser for each group to the step's parameters.
void declare_synthesizers(Step& step, const std::vector<Group>& groups);
/// Adds their estimates to the gradients of the untraced parameters, and the gradients that fit
/// them.
void add_synthetic_gradients(Credit& credit);

}  // namespace spiketrace
