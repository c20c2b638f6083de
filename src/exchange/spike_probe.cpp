#include "exchange/spike_probe.h"

#include <algorithm>
#include <set>
#include <utility>

#include "exchange/frozen.h"
#include "graph/saved_step.h"

namespace spiketrace::exchange {
namespace {

/// The first state, as `which` of its nodes, that a spike reads position by position.
const StepState* state_behind(const Step& step, NodeId spike, NodeId StepState::* which) {
  std::set<NodeId> open{step.graph[spike].operands[0]};
  const StepState* first = nullptr;
  while (!open.empty()) {
    const NodeId id = open.extract(std::prev(open.end())).value();
    const auto found = std::ranges::find(step.states, id, which);
    if (found != step.states.end() && (first == nullptr || &*found < first)) first = &*found;
    if (found == step.states.end() && step.graph[id].op == Op::elementwise)
      open.insert(step.graph[id].operands.begin(), step.graph[id].operands.end());
  }
  return first;
}

Checkpoint with_spikes_recorded(Checkpoint saved, std::vector<SpikeProbe::Layer>& layers) {
  Step step = saved.step();
  const std::vector<bool> is_used = forward_nodes(step);
  std::set<const StepState*> probed;
  // Where a model fires from both the new state and the old, the new one's spikes are this step's.
  for (const auto which : {&StepState::next, &StepState::previous}) {
    for (NodeId id = 0; id < step.graph.size(); ++id) {
      const StepState* state =
          is_used[id] && step.graph[id].is(Opcode::spike) ? state_behind(step, id, which) : nullptr;
      if (state == nullptr || state->initial.size() != step.graph[id].width ||
          !probed.insert(state).second)
        continue;
      std::string name = state->path.substr(0, state->path.rfind('.') + 1) + "spikes";
      if (step.recorded.contains(name)) name = state->path + "_spikes";
      if (step.recorded.try_emplace(name, id, state->initial.dims()).second)
        layers.push_back({name, state->initial.size()});
    }
  }
  saved.snapshot.text["model"] = save_step(step, saved.snapshot.tensors);
  return saved;
}

}  // namespace

SpikeProbe::SpikeProbe(const Learner& original, const DeviceOptions& device)
    : SpikeProbe(Checkpoint{.snapshot = original.snapshot(), .file = "the model"}, device) {}

SpikeProbe::SpikeProbe(Checkpoint saved, const DeviceOptions& device)
    : learner(with_spikes_recorded(std::move(saved), layers).restore(device)) {
  learner.reset();
}

}  // namespace spiketrace::exchange
