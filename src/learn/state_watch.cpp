#include "learn/state_watch.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "base/components.h"
#include "base/dispatch.h"
#include "base/fail.h"
#include "compiler/block_task.h"

namespace spiketrace {
namespace {

bool is_nan(double value) { return std::isnan(value); }
bool is_infinite(double value) { return std::isinf(value); }

/// The literals, constants and states that start out with such a value.
std::vector<NodeId> sources_of(const Step& step, bool (*is_such)(double)) {
  const auto has_such = [&](const Tensor& values) {
    return std::ranges::any_of(values.values<double>(), is_such);
  };
  std::vector<NodeId> sources;
  for (NodeId id = 0; id < step.graph.size(); ++id) {
    const Node& node = step.graph[id];
    if (node.op == Op::literal && is_such(node.number)) sources.push_back(id);
    if (node.op == Op::constant && has_such(step.graph.constants()[node.index]))
      sources.push_back(id);
  }
  for (const StepState& state : step.states) {
    if (has_such(state.initial)) sources.push_back(state.previous);
  }
  return sources;
}

/// By node, whether a source's value can reach it, in any number of steps. A comparison stops it.
std::vector<bool> reached_from(const Step& step, std::vector<NodeId> sources) {
  std::multimap<NodeId, NodeId> handed_on;
  for (const StepState& state : step.states) handed_on.emplace(state.next, state.previous);
  std::vector<bool> reached(step.graph.size());
  while (!sources.empty()) {
    const NodeId id = sources.back();
    sources.pop_back();
    if (reached[id] || step.graph[id].domain == Domain::binary) continue;
    reached[id] = true;
    step.graph.for_each_reader(id, [&](NodeId reader) { sources.push_back(reader); });
    for (auto [link, end] = handed_on.equal_range(id); link != end; ++link)
      sources.push_back(link->second);
  }
  return reached;
}

/// By node, whether its value comes back to it in some later step, other than through a comparison.
std::vector<bool> feeds_itself(const Step& step) {
  std::vector<std::vector<NodeId>> needs(step.graph.size());
  for (NodeId id = 0; id < step.graph.size(); ++id) {
    if (step.graph[id].domain != Domain::binary) needs[id] = step.graph[id].operands;
  }
  for (const StepState& state : step.states) needs[state.previous].push_back(state.next);
  std::vector<bool> is_on_cycle(step.graph.size());
  for (const std::vector<NodeId>& component : strong_components(needs)) {
    for (const NodeId id : component) is_on_cycle[id] = component.size() > 1;
  }
  return is_on_cycle;
}

}  // namespace

std::optional<double> StateWatch::Entry::find_unsound(const std::byte* row, DType dtype) const {
  return with_real_type(dtype, [&]<class T>(T) -> std::optional<double> {
    for (const T value : std::span(reinterpret_cast<const T*>(row), state->initial.size())) {
      if (std::isnan(value) || (std::isinf(value) && !may_be_infinite)) return value;
    }
    return std::nullopt;
  });
}

StateWatch::StateWatch(const Step& step) : step_(step) {
  const std::vector<bool> may_be_nan = reached_from(step, sources_of(step, is_nan));
  const std::vector<bool> can_blow_up = feeds_itself(step);
  for (const StepState& state : step.states) {
    if (state.packed || state.domain == Domain::binary || may_be_nan[state.previous]) continue;
    entries_.push_back({&state, ports::kNextPrefix + ports::kStatePrefix + state.path,
                        !can_blow_up[state.previous]});
  }
  allow_infinity_from(sources_of(step, is_infinite));
}

void StateWatch::note_given(const StepState& state, const Tensor& values) {
  if (std::ranges::any_of(values.to_doubles(), is_infinite)) allow_infinity_from({state.previous});
}

void StateWatch::allow_infinity_from(std::vector<NodeId> sources) {
  const std::vector<bool> reached = reached_from(step_, std::move(sources));
  for (Entry& entry : entries_) {
    if (reached[entry.state->previous]) entry.may_be_infinite = true;
  }
}

bool StateWatch::are_sound(const PortSet& ports, std::int64_t samples) {
  watched_.clear();
  for (const Entry& entry : entries_)
    watched_.push_back({&ports.at(entry.port), entry.may_be_infinite});
  return ports.device().are_sound(watched_, samples);
}

void refuse_state(const StepState& state, double value, std::int64_t step, std::int64_t sample) {
  fail<DivergenceError>(
      "the state '{}' has turned {} by step {}, sample {}. If its update is unstable, shorten the "
      "time step or lengthen its time constant. Otherwise scale the inputs or weights down, lower "
      "the learning rate, or look for a logarithm, root or division at zero",
      state.path, std::isnan(value) ? "NaN" : "infinite", step, sample);
}

}  // namespace spiketrace
