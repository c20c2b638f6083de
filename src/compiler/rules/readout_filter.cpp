// A readout y_t = kappa y_{t-1} + z_t w holds the spikes z filtered by kappa, so its derivative by
// a weight below is the trace of z, filtered alike. That holds only if
//
//   1. the spikes reach the loss through such readouts alone, by linear maps that are the same at
//      every step,
//   2. the weight reaches those readouts through the spikes alone, and the spikes neuron by neuron,
//   3. a readout's old value is read only by its own update, and its new one by no other state.

#include "compiler/rules/readout_filter.h"

#include <algorithm>

#include "compiler/analysis/flow.h"

namespace spiketrace {
namespace {

bool is_among(const std::vector<NodeId>& nodes, NodeId id) {
  return std::ranges::find(nodes, id) != nodes.end();
}

bool is_fixed_linear_map(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  const auto is_shared = [&](NodeId operand) {
    return graph[operand].rate == Rate::shared || graph[operand].op == Op::expand;
  };
  if (node.op == Op::product || node.is(Opcode::multiply))
    return std::ranges::any_of(node.operands, is_shared);
  if (node.is(Opcode::divide)) return is_shared(node.operands[1]);
  const bool is_sum = node.opcode == Opcode::add;  // Elementwise, or a fold.
  return is_sum || node.op == Op::view || node.is(Opcode::subtract) || node.is(Opcode::negate);
}

class FilterCheck {
 public:
  FilterCheck(const Step& step, const Group& group, const std::vector<const Group*>& readouts)
      : step_(step), graph_(step.graph), group_(group), spikes_(group.output_spikes) {
    for (const Group* readout : readouts) {
      readouts_.push_back(&step.states[readout->states[0]]);
      readout_values_.push_back(readouts_.back()->next);
    }
  }

  bool spikes_reach_only_readouts_linearly() const {
    const auto passes = [&](NodeId id, NodeId operand) {
      return !group_.updates(id) && !is_among(readout_values_, operand);
    };
    const NodeSet reached = downstream(graph_, spikes_, passes);
    for (const NodeId scored : step_.scored()) {
      if (reached[scored] && !is_among(readout_values_, scored)) return false;
    }
    // Spike by spike, so that one which feeds another counts as a map that is not linear.
    for (const NodeId spike : spikes_) {
      for (const NodeId id : between(graph_, {spike}, readout_values_, passes).sorted()) {
        if (id != spike && !is_fixed_linear_map(graph_, id)) return false;
      }
    }
    return true;
  }

  bool weight_passes_only_through_spikes(const std::vector<NodeId>& influenced) const {
    for (const NodeId id : between(graph_, influenced, spikes_, everywhere()).sorted()) {
      const bool is_local = graph_[id].op == Op::elementwise || group_.updates(id);
      if (!is_local && !is_among(group_.sites, id)) return false;
    }
    // A spike that feeds the update is followed there by the trace, and not by the filter.
    const NodeSet around = downstream(graph_, influenced, [&](NodeId id, NodeId operand) {
      return !is_among(spikes_, operand) || group_.updates(id);
    });
    return !any_of(around, readout_values_);
  }

  bool readouts_only_leak() const {
    return std::ranges::all_of(readouts_, [&](const StepState* readout) {
      const NodeSet around = downstream(graph_, {readout->previous},
                                        [&](NodeId id, NodeId) { return id != readout->next; });
      const NodeSet after = downstream(graph_, {readout->previous}, everywhere());
      const auto is_fed = [&](const StepState& other) {
        return &other != readout && after[other.next];
      };
      return !any_of(around, step_.scored()) && std::ranges::none_of(step_.states, is_fed);
    });
  }

 private:
  const Step& step_;
  const Graph& graph_;
  const Group& group_;
  const std::vector<NodeId>& spikes_;
  std::vector<const StepState*> readouts_;
  std::vector<NodeId> readout_values_;
};

}  // namespace

bool filter_is_exact(const Step& step, const Group& group, const std::vector<NodeId>& influenced,
                     const std::vector<const Group*>& readouts) {
  if (readouts.empty()) return false;
  const FilterCheck check(step, group, readouts);
  return check.spikes_reach_only_readouts_linearly() &&
         check.weight_passes_only_through_spikes(influenced) && check.readouts_only_leak();
}

}  // namespace spiketrace
