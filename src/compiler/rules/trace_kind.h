#pragma once

#include <string_view>
#include <vector>

#include "compiler/rules/credit.h"

namespace spiketrace {

/// A site, with a name for its traces that survives saving and loading.
struct NamedSite {
  NodeId node = -1;
  std::string name;
};

using Sites = std::vector<NamedSite>;

/// One mechanism for holding eligibility traces. Each has a file, which opens with its derivation.
struct TraceKind {
  std::string_view name;
  /// Advances the traces of these sites over a block, and adds the credit that they carry.
  void (*add_credit)(Credit& credit, const Group& group, const Sites& sites);
  /// What it leaves out of the exact gradient whatever the model, in the report's words.
  std::string_view leaves_out{};
  /// Whether it follows influence from each of the group's neurons to all others. Null for never.
  bool (*spans_recurrence)(const RuleAxes& rule, const Step& step, const Group& group) = nullptr;
  /// Whether it can hand a matrix's traces over to the learner: see compiler/factors.h.
  bool has_factors = false;
};

/// D-RTRL and e-prop: one trace for each weight, neuron and state.
extern const TraceKind kPerParameterTraces;
/// pp_prop: one trace for each input of a product, and one for each neuron and state.
extern const TraceKind kFactorizedTraces;
/// SnAp: one trace for each weight, each neuron near the one that it drives, and each state.
extern const TraceKind kNeighbourhoodTraces;
/// UORO: one random direction in the states, and one trace for each weight.
extern const TraceKind kProjectedTraces;

/// The mechanism that the rule gives to one site of a group.
const TraceKind& trace_kind_for(const RuleAxes& rule, const Step& step, const Group& group,
                                NodeId site);

/// Adds the credit that the traces of every site carry.
void add_trace_credit(Credit& credit);

}  // namespace spiketrace
