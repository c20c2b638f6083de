#include "compiler/analysis/groups.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/text.h"
#include "compiler/analysis/flow.h"

namespace spiketrace {
namespace {

/// Labels each traced state with the first state of its connected component.
std::vector<int> link_states(const Step& step) {
  std::vector<int> label(step.states.size());
  std::iota(label.begin(), label.end(), 0);
  for (std::size_t p = 0; p < label.size(); ++p) {
    const StepState& from = step.states[p];
    if (!from.trace) continue;
    // The new value links too, so that storing an input current does not hide the memory after it.
    const NodeSet reached =
        downstream(step.graph, {from.previous, from.next}, within_neurons(step.graph));
    for (std::size_t q = 0; q < label.size(); ++q) {
      const StepState& to = step.states[q];
      if (!to.trace || !reached[to.next] || in_separate_layers(from.path, to.path)) continue;
      const auto [kept, merged] = std::minmax({label[p], label[q]});
      std::ranges::replace(label, merged, kept);
    }
  }
  return label;
}

std::vector<NodeId> find_update(const Step& step, const Group& group) {
  const EdgeFilter local = within_neurons(step.graph);
  const NodeSet after_old = downstream(step.graph, previous_nodes(step, group), local);
  NodeSet inside = upstream(step.graph, next_nodes(step, group), local);
  for (NodeId id = 0; id < step.graph.size(); ++id) inside[id] = inside[id] && after_old[id];
  for (const int state : group.states) {
    inside[step.states[state].previous] = inside[step.states[state].next] = true;
  }
  std::vector<NodeId> update;
  for (NodeId id = 0; id < step.graph.size(); ++id) {
    if (inside[id]) update.push_back(id);
  }
  return update;
}

std::vector<NodeId> find_sites(const Step& step, const Group& group, const NodeSet& trainable) {
  // A weight is traced in the first group that it meets.
  NodeSet stops(step.graph.size());
  for (const StepState& state : step.states) stops[state.next] = stops[state.next] || state.trace;
  for (const NodeId own : group.update) stops[own] = false;
  const EdgeFilter local = within_neurons(step.graph);
  const NodeSet drives =
      upstream(step.graph, next_nodes(step, group),
               [&](NodeId node, NodeId from) { return !stops[node] && local(node, from); });
  std::vector<NodeId> sites;
  for (NodeId id = 0; id < step.graph.size(); ++id) {
    const NodeId weight = weight_of(step.graph, id);
    if (drives[id] && weight >= 0 && trainable[weight]) sites.push_back(id);
  }
  return sites;
}

std::vector<NodeId> state_nodes(const Step& step, const Group& group, NodeId StepState::* which) {
  std::vector<NodeId> nodes(group.states.size());
  std::ranges::transform(group.states, nodes.begin(), [&](int i) { return step.states[i].*which; });
  return nodes;
}

}  // namespace

NodeSet trainable_nodes(const Step& step) {
  std::vector<NodeId> parameters(step.parameters.size());
  std::ranges::transform(step.parameters, parameters.begin(), &StepParameter::node);
  return downstream(step.graph, parameters, within_shared(step.graph));
}

std::vector<NodeId> uses_of(const Step& step, const StepParameter& parameter) {
  const NodeSet live = step.graph.needed_by(step.results());
  const NodeSet derived = downstream(step.graph, {parameter.node}, within_shared(step.graph));
  std::vector<NodeId> uses;
  for (NodeId id = 0; id < step.graph.size(); ++id) {
    const NodeId weight = weight_of(step.graph, id);
    if (live[id] && weight >= 0 && derived[weight]) uses.push_back(id);
  }
  return uses;
}

bool in_separate_layers(const std::string& a, const std::string& b) {
  const std::vector<std::string> first = split(a, '.');
  const std::vector<std::string> second = split(b, '.');
  const auto differing = std::ranges::mismatch(first, second).in1;
  return differing != first.end() &&
         differing->find_first_not_of("0123456789") == std::string::npos;
}

std::vector<NodeId> previous_nodes(const Step& step, const Group& group) {
  return state_nodes(step, group, &StepState::previous);
}

std::vector<NodeId> next_nodes(const Step& step, const Group& group) {
  return state_nodes(step, group, &StepState::next);
}

std::vector<Group> find_groups(const Step& step) {
  const std::vector<int> label = link_states(step);
  std::map<int, Group> by_first_state;
  for (int i = 0; i < std::ssize(label); ++i) {
    if (step.states[i].trace) by_first_state[label[i]].states.push_back(i);
  }
  const NodeSet trainable = trainable_nodes(step);
  std::vector<Group> groups;
  for (auto& [first, group] : by_first_state) {
    group.update = find_update(step, group);
    group.sites = find_sites(step, group, trainable);
    groups.push_back(std::move(group));
  }
  return groups;
}

std::vector<std::vector<int>> find_traced_weights(const Step& step,
                                                  const std::vector<Group>& groups) {
  std::vector<std::vector<int>> traced_in(step.parameters.size());
  for (int g = 0; g < std::ssize(groups); ++g) {
    std::vector<NodeId> weights;
    for (const NodeId site : groups[g].sites) weights.push_back(weight_of(step.graph, site));
    const NodeSet feeds = upstream(step.graph, weights, everywhere());
    for (std::size_t p = 0; p < traced_in.size(); ++p) {
      if (feeds[step.parameters[p].node]) traced_in[p].push_back(g);
    }
  }
  return traced_in;
}

}  // namespace spiketrace
