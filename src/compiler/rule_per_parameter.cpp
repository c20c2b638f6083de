// The trace e_t = D_t e_{t-1} + x_t F_t is linear, so a block need not step it. With M_t the signal
// for the old state, one backward sweep of
//
//   m_{t-1} = M_t + D_t' m_t
//
// adds x_t (F_t' m_t) to the gradient at each step, and m_0 e_0 for the trace on entry. Sweeping
// the rows of P_t = D_K ... D_{t+1} the same way gives the trace on exit: P_0 e_0 + sum x_t (P_t
// F_t).

#include <fmt/core.h>

#include "compiler/flow.h"
#include "compiler/groups.h"
#include "compiler/rules.h"
#include "compiler/synapse_trace.h"

namespace spiketrace {
namespace {

/// A backward recurrence with one value for each of a group's states.
class StateAdjoint {
 public:
  /// It starts as 1 for the state `unit`, and as 0 for the others.
  StateAdjoint(Credit& credit, const Group& group, int unit = -1) : credit_(credit), group_(group) {
    for (const NodeId next : next_nodes(credit.step, group)) {
      const Expr initial = credit.node(next).like(std::ssize(carried_) == unit ? 1 : 0);
      carried_.push_back(credit.block.open(Direction::backward, initial));
      seeds.add(next, carried_.back());
    }
  }

  /// Hands on the old states' cotangents, and returns what reaches the start of the block.
  std::vector<Expr> close(const Derivatives& cotangents) {
    std::vector<Expr> at_entry;
    const std::vector<NodeId> previous = previous_nodes(credit_.step, group_);
    for (std::size_t a = 0; a < previous.size(); ++a) {
      credit_.block.close(carried_[a], cotangents[previous[a]]);
      at_entry.push_back(credit_.block.last(carried_[a]));
    }
    return at_entry;
  }

  Derivatives seeds;

 private:
  Credit& credit_;
  const Group& group_;
  std::vector<Expr> carried_;
};

/// Adds F' m to each site's drive, and returns m_0.
std::vector<Expr> sweep_signal(Credit& credit, const Group& group,
                               const std::vector<NamedSite>& sites) {
  StateAdjoint later(credit, group);
  Derivatives from_later = credit.pull_back_locally(later.seeds);
  if (credit.windowed()) {
    for (const NamedSite& site : sites) accumulate(credit.drives[site.node], from_later[site.node]);
    for (const NodeId old : previous_nodes(credit.step, group)) {
      from_later.add(old, credit.window_signal(old));
    }
    return later.close(from_later);
  }
  Derivatives signal = credit.learning_signal(group);
  const Derivatives from_now = credit.pull_back_locally(signal);
  signal.add(later.seeds);
  const Derivatives from_both = credit.pull_back_locally(signal);
  for (const NamedSite& site : sites) {
    Expr& drive = credit.drives[site.node];
    // Where no path bypasses the group, one pass serves this step and the later ones together.
    if (drive.id == from_now[site.node].id) {
      drive = from_both[site.node];
    } else {
      accumulate(drive, from_later[site.node]);
    }
  }
  return later.close(from_both);
}

/// How a block carries traces from its start to its end.
struct Transfer {
  /// P_0, row by row.
  std::vector<Expr> decays;
  /// For each row of P_t, its product with every site's F_t.
  std::vector<Derivatives> injections;

  Expr injection(std::size_t state, Expr site) const {
    const Expr injected = injections[state][site.id];
    return expand(injected ? injected : site.like(0), Rate::step);
  }
};

Transfer sweep_transfer(Credit& credit, const Group& group) {
  Transfer transfer;
  for (int a = 0; a < std::ssize(group.states); ++a) {
    StateAdjoint row(credit, group, a);
    transfer.injections.push_back(credit.pull_back_locally(row.seeds));
    for (const Expr decay : row.close(transfer.injections.back())) transfer.decays.push_back(decay);
  }
  return transfer;
}

void trace_matrix(Credit& credit, const NamedSite& site, const std::vector<Expr>& signals,
                  const Transfer& transfer) {
  const BlockTask& task = credit.task;
  SynapseTrace trace{ports::kTracePrefix + site.name, credit.node(site.node)};
  if (task.reads_traces) trace.signals = signals;
  if (task.reads_traces) trace.decays = transfer.decays;
  for (std::size_t a = 0; a < transfer.injections.size(); ++a) {
    trace.injections.push_back(transfer.injection(a, trace.site));
  }
  const Expr gradient = trace.add_node();
  if (task.reads_traces) credit.weights.add(weight_of(credit.step.graph, site.node), gradient);
  if (task.writes_traces) credit.block.effects.push_back(gradient.id);
}

void trace_vector(Credit& credit, const NamedSite& site, const std::vector<Expr>& signals,
                  const Transfer& transfer) {
  const Expr drive = credit.node(site.node);
  const std::size_t states = signals.size();
  const auto name = [&](std::size_t a) { return fmt::format("{}.{}", site.name, a); };
  const auto contract = [&](const Expr* row) {
    Expr sum;
    for (std::size_t c = 0; c < states; ++c) {
      accumulate(sum, row[c] * credit.entry_trace(name(c), drive->width));
    }
    return sum;
  };
  if (credit.task.reads_traces)
    credit.weights.add(drive->operands[0], total(contract(signals.data())));
  for (std::size_t a = 0; a < transfer.injections.size(); ++a) {
    const Expr injected = credit.block.sum_over_steps(transfer.injection(a, drive));
    credit.keep_trace(name(a), contract(&transfer.decays[a * states]) + injected);
  }
}

}  // namespace

void trace_per_parameter(Credit& credit, const Group& group, const std::vector<NamedSite>& sites) {
  const std::vector<Expr> signals = sweep_signal(credit, group, sites);
  const Transfer transfer = credit.task.writes_traces ? sweep_transfer(credit, group) : Transfer{};
  for (const NamedSite& site : sites) {
    const bool is_matrix = credit.node(site.node)->op == Op::product;
    (is_matrix ? trace_matrix : trace_vector)(credit, site, signals, transfer);
  }
}

}  // namespace spiketrace
