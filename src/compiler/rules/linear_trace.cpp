#include "compiler/rules/linear_trace.h"

#include <fmt/core.h>

#include <cmath>
#include <optional>

#include "compiler/analysis/flow.h"
#include "compiler/rules/synapse_trace.h"

namespace spiketrace {
namespace {

Expr injection(const Transfer& transfer, std::size_t component, Expr site) {
  const Expr injected = transfer.injections[component][site.id];
  return expand(injected ? injected : site.like(0), Rate::step);
}

/// Its value, if that is the same for every neuron, sample and step, whatever the parameters.
std::optional<double> as_plain_number(Expr x) {
  const Expr number = x ? repeated_number(x) : x;
  return number && number->op == Op::literal ? std::optional(number->number) : std::nullopt;
}

void hand_over_matrix(Credit& credit, const NamedSite& site, const std::vector<Expr>& signals,
                      const Transfer& transfer) {
  FactoredTrace trace{site.name, ports::kTracePrefix + site.name, std::ssize(signals)};
  // In a neuron that only leaks, all the synapses of an input have the same trace.
  const std::optional<double> decay = as_plain_number(transfer.step_decay);
  const std::optional<double> gain = as_plain_number(transfer.step_injections[site.node]);
  if (decay && gain && std::abs(*decay) <= 1 && std::isfinite(*gain)) {
    trace.is_per_input = true;
    trace.input_decay = *decay;
    trace.input_gain = *gain;
  }
  credit.factored(site.node)->traces.push_back(trace);
  for (std::int64_t a = 0; a < trace.states; ++a) {
    if (credit.task.wants_gradient())
      credit.hand_over(ports::factor_signal(trace, a), signals[a], Rate::sample);
    if (trace.is_per_input) continue;
    credit.hand_over(ports::factor_injection(trace, a),
                     injection(transfer, a, credit.node(site.node)), Rate::step);
    for (std::int64_t c = 0; c < trace.states; ++c) {
      credit.hand_over(ports::factor_decay(trace, a, c), transfer.decays[a * trace.states + c],
                       Rate::sample);
    }
  }
}

void trace_matrix(Credit& credit, const NamedSite& site, const std::vector<Expr>& signals,
                  const Transfer& transfer) {
  if (credit.factored(site.node) != nullptr)
    return hand_over_matrix(credit, site, signals, transfer);
  const BlockTask& task = credit.task;
  SynapseTrace trace{ports::kTracePrefix + site.name, credit.node(site.node)};
  if (task.reads_traces) trace.signals = signals;
  if (task.reads_traces) trace.decays = transfer.decays;
  for (std::size_t a = 0; a < transfer.injections.size(); ++a) {
    trace.injections.push_back(injection(transfer, a, trace.site));
  }
  const Expr gradient = trace.add_node();
  if (task.reads_traces)
    credit.weight_cotangents.add(weight_of(credit.step.graph, site.node), gradient);
  if (task.writes_traces) credit.block.effects.push_back(gradient.id);
}

void trace_vector(Credit& credit, const NamedSite& site, const std::vector<Expr>& signals,
                  const Transfer& transfer) {
  const Expr vector = credit.node(site.node);
  const std::size_t states = signals.size();
  const auto name = [&](std::size_t a) { return fmt::format("{}.{}", site.name, a); };
  const auto times_traces = [&](const Expr* row) {
    Expr sum;
    for (std::size_t c = 0; c < states; ++c) {
      accumulate(sum, row[c] * credit.entry_trace(name(c), vector->width));
    }
    return sum;
  };
  if (credit.task.reads_traces)
    credit.weight_cotangents.add(vector->operands[0], total(times_traces(signals.data())));
  for (std::size_t a = 0; a < transfer.injections.size(); ++a) {
    const Expr injected = credit.block.sum_over_steps(injection(transfer, a, vector));
    credit.keep_trace(name(a), times_traces(&transfer.decays[a * states]) + injected);
  }
}

}  // namespace

void add_linear_traces(Credit& credit, const Sites& sites, const std::vector<Expr>& signals,
                       const Transfer& transfer) {
  for (const NamedSite& site : sites) {
    const bool is_matrix = credit.node(site.node)->applies_matrix();
    (is_matrix ? trace_matrix : trace_vector)(credit, site, signals, transfer);
  }
}

}  // namespace spiketrace
