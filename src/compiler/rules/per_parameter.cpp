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
    for (std::int64_t a = 0; a < std::ssize(components_); ++a) {
      const Adjoint row = open(a);
      transfer.injections.push_back(credit_.pull_back_locally(row.seeds));
      for (const Expr decay :
           close(row, transition_.pull_back(row.seeds, transfer.injections.back()), {}))
        transfer.decays.push_back(decay);
    }
    return transfer;
  }

 private:
  /// A backward recurrence for each component.
  struct Adjoint {
    std::vector<Expr> carried;
    Derivatives seeds;
  };

  /// It starts as 1 for the component `unit`, and as 0 for the others.
  Adjoint open(std::int64_t unit = -1) {
    Adjoint adjoint;
    for (const NodeId id : components_) {
      const Expr initial = credit_.node(id).like(std::ssize(adjoint.carried) == unit ? 1 : 0);
      adjoint.carried.push_back(credit_.block.open(Direction::backward, initial));
      adjoint.seeds.add(id, adjoint.carried.back());
    }
    return adjoint;
  }

  /// Hands on the old states' cotangents and the filters', and returns what reaches the block's
  /// start.
  std::vector<Expr> close(const Adjoint& adjoint, const std::vector<Expr>& old_states,
                          const Derivatives& spike_signals) {
    std::vector<Expr> at_entry;
    for (std::size_t a = 0; a < components_.size(); ++a) {
      Expr filter = adjoint.carried[a];
      accumulate(filter, spike_signals[components_[a]]);
      credit_.block.close(adjoint.carried[a],
                          a < old_states.size() ? old_states[a] : *credit_.rule.kappa * filter);
      at_entry.push_back(credit_.block.last(adjoint.carried[a]));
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

constinit const TraceKind kPerParameterTraces{.name = "a trace for each weight",
                                              .add_credit = add_per_parameter_credit};

}  // namespace spiketrace
