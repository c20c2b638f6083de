// With decay a, the rule keeps
//
//   ex_t = a ex_{t-1} + x_t     ef_t = a D_t ef_{t-1} + (1 - a) F_t     C_t = 1 - a^t
//
// and adds ex_t q_t to the gradient, where q_t = L_t ef_t / C_t. Since ex is dense and x is not, a
// block sweeps Q_t = q_t + a Q_{t+1} backward and adds x_t Q_t, with ex_0 (a Q_1) for the entry.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "compiler/analysis/groups.h"
#include "compiler/rules/trace_kind.h"
#include "compiler/rules/transition.h"

namespace spiketrace {
namespace {

/// `x` with one entry, if it is made position by position from literals and the `known` nodes.
/// This decides the widths of traces, and so of what a saved stream holds: it must not find more.
Expr narrowed(Expr x, std::map<NodeId, Expr>& known) {
  if (known.contains(x.id)) return known[x.id];
  if (x->op == Op::literal) return repeated_number(x);
  if (x->op != Op::elementwise) return {};
  std::vector<Expr> operands;
  for (std::size_t k = 0; k < x->operands.size(); ++k) {
    if (!operands.emplace_back(narrowed(x.operand(k), known))) return {};
  }
  return known[x.id] = elementwise(x->opcode, operands);
}

class Factorizer {
 public:
  Factorizer(Credit& credit, const Group& group)
      : credit_(credit),
        block_(credit.block),
        group_(group),
        transition_(credit, group, 1),
        decay_(credit.rule.decay),
        input_decay_(credit.rule.input_decay),
        previous_(previous_nodes(credit.step, group)),
        next_(next_nodes(credit.step, group)) {
    if (!credit.windowed()) {
      signal_ = credit.learning_signal(group);
      through_traces_ = credit.pull_back_locally(signal_);
    }
  }

  void add(const NamedSite& named) {
    const Expr site = credit_.node(named.node);
    const Expr q = contracted_signal(named);
    Expr& cotangent = credit_.site_cotangents[site.id];
    // What is left bypasses the traces, and keeps its same-step gradient.
    if (const Expr in_traces = through_traces_[site.id])
      cotangent = cotangent.id == in_traces.id ? Expr{} : cotangent - in_traces;

    const Expr entry = filter_input(named);
    Expr entry_signal;
    if (q) {
      const auto [later, to_earlier] = filter_backward(q);
      accumulate(cotangent, later);
      entry_signal = block_.last(to_earlier);
    }
    if (FactoredMatrix* const factored = credit_.factored(site.id)) {
      hand_over(named, entry, entry_signal ? entry_signal : site.like(0), *factored);
    } else if (entry_signal) {
      credit_.weight_cotangents.add(site->operands[1], outer(entry, entry_signal, site));
    }
  }

 private:
  struct Filtered {
    /// Q_t
    Expr value;
    Expr recurrence;
  };

  void hand_over(const NamedSite& site, Expr entry, Expr signal, FactoredMatrix& matrix) {
    const FactoredTrace trace{.name = site.name,
                              .port = entry->name,
                              .is_per_input = true,
                              .input_decay = input_decay_,
                              .is_kept_by_block = true};
    matrix.traces.push_back(trace);
    if (credit_.task.wants_gradient())
      credit_.hand_over(ports::factor_signal(trace, 0), signal, Rate::sample);
  }

  /// Returns ex_0.
  Expr filter_input(const NamedSite& site) {
    const Expr x = credit_.node(site.node).operand(0);
    Expr& entry = input_traces_[x.id];
    if (entry) return entry;
    const Expr trace = credit_.open_trace(site.name + ".input", x->width);
    block_.close(trace, input_decay_ * trace + x);
    return entry = credit_.node(block_.recurrences[trace->index].initial);
  }

  /// 1 / C, before the step under a window and after it otherwise. C is a recurrence, so it counts
  /// each sample's own steps.
  Expr correction(const NamedSite& site) {
    if (correction_) return correction_;
    const Expr before = credit_.open_trace(site.name + ".correction", 1);
    const Expr after = (1 - decay_) + decay_ * before;
    block_.close(before, after);
    const Expr c = credit_.windowed() ? before : after;
    return correction_ = c.like(1) / elementwise(Opcode::maximum, {c, c.like(1e-8)});
  }

  Derivatives advance(std::vector<Expr> ef, const Derivatives& seeds) const {
    for (Expr& trace : ef) trace = decay_ * trace;
    return transition_.push_forward(ef, seeds);
  }

  /// Where D and F are plain numbers, all neurons have the same ef, and one entry serves them.
  std::vector<Expr> open_output_traces(const NamedSite& site, const Derivatives& seeds) {
    const std::int64_t width = credit_.node(site.node)->width;
    std::vector<Expr> stand_ins, ef;
    std::map<NodeId, Expr> narrow;
    for (std::size_t a = 0; a < previous_.size(); ++a) {
      stand_ins.push_back(port(block_.graph, fmt::format("any trace {}", a), Rate::step, width));
      narrow[stand_ins[a].id] = literal(block_.graph, 1, 1);
    }
    const Derivatives any = advance(stand_ins, seeds);
    const bool is_uniform = std::ranges::all_of(next_, [&, tried = narrow](NodeId next) mutable {
      return !any[next] || narrowed(any[next], tried);
    });
    for (std::size_t a = 0; a < previous_.size(); ++a)
      narrow[stand_ins[a].id] = ef.emplace_back(
          credit_.open_trace(fmt::format("{}.{}", site.name, a), is_uniform ? 1 : width));
    const Derivatives advanced = is_uniform ? any : advance(ef, seeds);
    for (std::size_t a = 0; a < ef.size(); ++a) {
      const Expr next = advanced[next_[a]];
      block_.close(ef[a], is_uniform && next ? narrowed(next, narrow) : next);
      if (is_uniform) ef[a] = repeat(ef[a], width);
    }
    return ef;
  }

  /// Returns q_t; under a window, q_{t-1}.
  Expr contracted_signal(const NamedSite& site) {
    Derivatives seeds;
    seeds.add(site.node, credit_.node(site.node).like(1 - decay_));
    // Sites with one F, such as the input and recurrent matrices of a layer, share their ef.
    const Derivatives f = credit_.push_forward_locally(seeds);
    std::vector<NodeId> key;
    for (const NodeId next : next_) key.push_back(f[next].id);
    std::vector<Expr>& ef = output_traces_[key];
    if (ef.empty()) ef = open_output_traces(site, seeds);
    const Derivatives advanced = advance(ef, seeds);

    Expr q = contract(signal_, advanced, group_.update);
    for (std::size_t a = 0; credit_.windowed() && a < ef.size(); ++a) {
      if (const Expr signal = credit_.window_signal(previous_[a])) accumulate(q, signal * ef[a]);
    }
    const Expr scale = correction(site);
    return q ? q * scale : q;
  }

  Filtered filter_backward(Expr q) {
    Filtered& filtered = filtered_[q.id];
    if (filtered.value) return filtered;
    const Expr later = block_.open(Direction::backward, q.like(0));
    const Expr value = credit_.windowed() ? later : q + later;
    block_.close(later, credit_.windowed() ? q + input_decay_ * later : input_decay_ * value);
    return filtered = {value, later};
  }

  Credit& credit_;
  BlockGraph& block_;
  const Group& group_;
  Transition transition_;
  double decay_, input_decay_;
  std::vector<NodeId> previous_, next_;
  Derivatives signal_, through_traces_;
  Expr correction_;
  std::map<NodeId, Expr> input_traces_;
  std::map<std::vector<NodeId>, std::vector<Expr>> output_traces_;
  std::map<NodeId, Filtered> filtered_;
};

void add_factorized_credit(Credit& credit, const Group& group, const Sites& sites) {
  Factorizer factorizer(credit, group);
  for (const NamedSite& site : sites) factorizer.add(site);
}

}  // namespace

constinit const TraceKind kFactorizedTraces{
    .name = "factorized traces",
    .add_credit = add_factorized_credit,
    .leaves_out = "the pairing of past inputs with past states, which it factorizes",
    .has_factors = true};

}  // namespace spiketrace
