#include "compiler/rules/linear_trace.h"

#include <fmt/core.h>

#include "compiler/analysis/flow.h"
#include "compiler/rules/synapse_trace.h"

namespace spiketrace {
namespace {

Expr injection(const Transfer& transfer, std::size_t component, Expr site) {
  const Expr injected = transfer.injections[component][site.id];
  return expand(injected ? injected : site.like(0), Rate::step);
}

void trace_matrix(Credit& credit, const NamedSite& site, const std::vector<Expr>& signals,
                  const Transfer& transfer) {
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
    const bool is_matrix = credit.node(site.node)->op == Op::product;
    (is_matrix ? trace_matrix : trace_vector)(credit, site, signals, transfer);
  }
}

}  // namespace spiketrace
