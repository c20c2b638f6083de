#include "compiler/analysis/trace_graph.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/fail.h"
#include "compiler/analysis/diagnose.h"
#include "compiler/analysis/exactness.h"
#include "compiler/analysis/groups.h"
#include "compiler/analysis/recurrence.h"
#include "compiler/lowering/lower.h"
#include "compiler/rules/rules.h"

namespace spiketrace {
namespace {

constexpr std::int64_t kMaxBlock = 1 << 30;

/// A whole number of windows, since backpropagation cannot cross from one block to the next.
std::int64_t longest_block(const RuleAxes& rule, std::optional<std::int64_t> block) {
  if (block && (*block < 1 || *block > kMaxBlock)) {
    fail("block is {}; give from 1 to {} steps, or leave it out", *block, kMaxBlock);
  }
  if (rule.is_bptt) return 0;
  const std::int64_t window = rule.window.value_or(1);
  return std::max<std::int64_t>(block.value_or(kDefaultBlock) / window, 1) * window;
}

/// The leak of the groups that are driven by spikes and fire none, or 0 if there are none.
double shared_readout_leak(const TraceGraph& traced) {
  const Step& step = traced.step;
  std::vector<NodeId> spikes;
  for (const Group& group : traced.groups)
    std::ranges::copy(spikes_of(step, group), std::back_inserter(spikes));
  const NodeSet driven = downstream(step.graph, spikes, within_samples(step.graph));
  std::set<double> leaks;
  for (const Group& group : traced.groups) {
    if (!spikes_of(step, group).empty() || !any_of(driven, next_nodes(step, group))) continue;
    const std::optional<double> leak = readout_leak(step, group);
    leaks.insert(leak.value_or(1));
    if (leaks.size() == 1 && leak >= 0 && leak < 1) continue;
    fail(
        "e_prop filters its traces by the readouts' leak, but '{}' does not share one fixed leak "
        "below 1; give kappa",
        step.states[group.states[0]].path);
  }
  return leaks.empty() ? 0 : *leaks.begin();
}

/// Measured on the program for a block in the middle of a stream, which holds the most.
MemoryNeed measure_memory(const TraceGraph& traced, DType dtype) {
  const bool needs_targets = traced.axes.signal == RuleAxes::Signal::modulatory;
  const BlockTask task{needs_targets ? BlockTask::Goal::outputs : BlockTask::Goal::given_gradient,
                       true, true, true};
  MemoryNeed need;
  for (const Buffer& buffer : lower(build_block(traced, traced.step, task), dtype, true).buffers) {
    const std::int64_t bytes = row_bytes(buffer.format, dtype);
    if (buffer.port.starts_with(ports::kTracePrefix)) need.traces_per_sample += bytes;
    if (buffer.port.starts_with(ports::kStatePrefix)) need.states_per_sample += bytes;
    if (buffer.storage == Storage::block || buffer.storage == Storage::tape)
      need.tape_per_sample_step += bytes;
  }
  for (const StepParameter& parameter : traced.step.parameters) {
    need.parameters += 2 * element_count(parameter.dims) * size_of(dtype);
  }
  return need;
}

}  // namespace

std::shared_ptr<const TraceGraph> analyse(Step step, const Rule& rule, DType dtype,
                                          std::optional<std::int64_t> block) {
  auto traced = std::make_shared<TraceGraph>(
      TraceGraph{std::move(step), with_defaults(rule), RuleAxes(rule)});
  traced->groups = find_groups(traced->step);
  traced->traced_in = find_traced_weights(traced->step, traced->groups);
  if (traced->axes.filters && !traced->axes.kappa)
    traced->axes.kappa = shared_readout_leak(*traced);
  diagnose(*traced);
  assess_gradients(*traced);
  if (traced->axes.signal == RuleAxes::Signal::bootstrapped)
    declare_synthesizers(traced->step, traced->groups);
  traced->memory = measure_memory(*traced, dtype);
  traced->memory.block = longest_block(traced->axes, block);
  return traced;
}

}  // namespace spiketrace
