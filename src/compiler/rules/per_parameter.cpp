// The trace e_t = D_t e_{t-1} + x_t F_t is linear, so a block need not step it. With M_t the signal
// for the old state, one backward sweep of
//
//   m_{t-1} = M_t + D_t' m_t
//
// adds x_t (F_t' m_t) to the gradient at each step, and m_0 e_0 for the trace on entry. Sweeping
// the rows of P_t = D_K ... D_{t+1} the same way gives the trace on exit:
//
//   P_0 e_0 + sum x_t (P_t F_t)
//
// The filter of e-prop (Bellec et al. 2020) is one more component of e: the trace of a spike z,
// summed with the leak kappa, whose signal is that of z.

#include <optional>
#include <utility>

#include "compiler/analysis/groups.h"
#include "compiler/analysis/recurrence.h"
#include "compiler/rules/linear_trace.h"
#include "compiler/rules/transition.h"

namespace spiketrace {
namespace {

class PerParameter {
 public:
  PerParameter(Credit& credit, const Group& group)
      : credit_(credit),
        group_(group),
        transition_(credit, group, credit.rule.decay),
        components_(next_nodes(credit.step, group)) {
    if (credit.rule.kappa.value_or(0) == 0) return;
    components_.insert(components_.end(), group.output_spikes.begin(), group.output_spikes.end());
  }

  /// Adds F' m to each site's cotangent, and returns m_0.
  std::vector<Expr> sweep_signal(const Sites& sites) {
    const Adjoint later = open();
    const Derivatives from_later = credit_.pull_back_locally(later.seeds);
    if (credit_.windowed()) {
      for (const NamedSite& site : sites)
        accumulate(credit_.site_cotangents[site.node], from_later[site.node]);
      std::vector<Expr> earlier = transition_.pull_back(later.seeds, from_later);
      const std::vector<NodeId> previous = previous_nodes(credit_.step, group_);
      for (std::size_t a = 0; a < previous.size(); ++a)
        accumulate(earlier[a], credit_.window_signal(previous[a]));
      return close(later, earlier, {});
    }
    Derivatives signal = credit_.learning_signal(group_);
    const Derivatives from_now = credit_.pull_back_locally(signal);
    signal.add(later.seeds);
    const Derivatives from_both = credit_.pull_back_locally(signal);
    for (const NamedSite& site : sites) {
      Expr& cotangent = credit_.site_cotangents[site.node];
      // Where no path bypasses the group, one pass serves this step and the later ones together.
      if (cotangent.id == from_now[site.node].id) {
        cotangent = from_both[site.node];
      } else {
        accumulate(cotangent, from_later[site.node]);
      }
    }
    return close(later, transition_.pull_back(signal, from_both),
                 credit_.cotangents_around(group_));
  }

  Transfer sweep_transfer() {
    Transfer transfer;
    for (std::size_t a = 0; a < components_.size(); ++a) {
      const Adjoint row = open(a);
      transfer.injections.push_back(credit_.pull_back_locally(row.seeds));
      for (const Expr decay :
           close(row, transition_.pull_back(row.seeds, transfer.injections.back()), {}))
        transfer.decays.push_back(decay);
    }
    if (components_.size() == 1 && !credit_.block.factored.empty()) {
      Derivatives one;
      one.add(components_[0], credit_.node(components_[0]).like(1));
      transfer.step_injections = credit_.pull_back_locally(one);
      transfer.step_decay = transition_.pull_back(one, transfer.step_injections)[0];
    }
    return transfer;
  }

 private:
  /// A backward recurrence for each component, but for those that are zero throughout.
  struct Adjoint {
    std::vector<Expr> carried;
    Derivatives seeds;
  };

  /// Marks the components whose past can move component `a`. In layers that only feed forward, the
  /// later ones cannot, which spares half of P.
  std::vector<bool> components_behind(std::size_t a) const {
    const Graph& graph = credit_.step.graph;
    const std::vector<NodeId> previous = previous_nodes(credit_.step, group_);
    const NodeSet recurrent = recurrent_paths(credit_.step, group_);
    const EdgeFilter local = within_neurons(graph);
    const auto passes = [&](NodeId id, NodeId operand) {
      return recurrent[id] || local(id, operand);
    };
    std::vector<bool> is_behind(components_.size());
    is_behind[a] = true;
    // Each round goes one step further back.
    for (std::vector<NodeId> found{components_[a]}; !found.empty();) {
      const NodeSet reached = upstream(graph, std::exchange(found, {}), passes);
      for (std::size_t c = 0; c < previous.size(); ++c) {
        if (is_behind[c] || !(reached[previous[c]] || components_[c] == components_[a])) continue;
        is_behind[c] = true;
        found.push_back(components_[c]);
      }
    }
    return is_behind;
  }

  /// With a `row` of P, it starts as 1 for that component. All else starts as 0.
  Adjoint open(std::optional<std::size_t> row = std::nullopt) {
    const std::vector<bool> is_needed =
        row ? components_behind(*row) : std::vector<bool>(components_.size(), true);
    Adjoint adjoint{std::vector<Expr>(components_.size())};
    for (std::size_t c = 0; c < components_.size(); ++c) {
      if (!is_needed[c]) continue;
      const Expr initial = credit_.node(components_[c]).like(c == row ? 1 : 0);
      adjoint.carried[c] = credit_.block.open(Direction::backward, initial);
      adjoint.seeds.add(components_[c], adjoint.carried[c]);
    }
    return adjoint;
  }

  /// Hands on the old states' cotangents and the filters', and returns what reaches the block's
  /// start.
  std::vector<Expr> close(const Adjoint& adjoint, const std::vector<Expr>& old_states,
                          const Derivatives& spike_signals) {
    std::vector<Expr> at_entry;
    for (std::size_t a = 0; a < components_.size(); ++a) {
      const Expr carried = adjoint.carried[a];
      if (!carried) {
        at_entry.push_back(credit_.node(components_[a]).like(0));
        continue;
      }
      if (a < old_states.size()) {
        credit_.block.close(carried, old_states[a]);
      } else {
        Expr filter = carried;
        accumulate(filter, spike_signals[components_[a]]);
        credit_.block.close(carried, *credit_.rule.kappa * filter);
      }
      at_entry.push_back(credit_.block.last(carried));
    }
    return at_entry;
  }

  Credit& credit_;
  const Group& group_;
  Transition transition_;
  /// The new states, and then the filtered spikes.
  std::vector<NodeId> components_;
};

void add_per_parameter_credit(Credit& credit, const Group& group, const Sites& sites) {
  PerParameter rule(credit, group);
  const std::vector<Expr> signals = rule.sweep_signal(sites);
  add_linear_traces(credit, sites, signals,
                    credit.task.writes_traces ? rule.sweep_transfer() : Transfer{});
}

}  // namespace

constinit const TraceKind kPerParameterTraces{
    .name = "a trace for each weight", .add_credit = add_per_parameter_credit, .has_factors = true};

}  // namespace spiketrace
