// A hidden group is a connected component of the states, under the link "the old or new value of
// one reaches the new value of the other, neuron by neuron". Only the graph decides that, and never
// how the user's code holds the states.

#include "compiler/analysis/groups.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/components.h"
#include "base/text.h"
#include "compiler/analysis/recurrence.h"

namespace spiketrace {
namespace {

using Link = std::pair<int, int>;

/// Whether the first name at which two paths differ is an index into a list.
bool differ_by_list_index(const std::string& a, const std::string& b) {
  const std::vector<std::string> first = split(a, '.');
  const std::vector<std::string> second = split(b, '.');
  const auto differing = std::ranges::mismatch(first, second).in1;
  return differing != first.end() &&
         differing->find_first_not_of("0123456789") == std::string::npos;
}

bool is_kept_apart(const Step& step, const Link& link) {
  return step.keeps_lists_apart &&
         differ_by_list_index(step.states[link.first].path, step.states[link.second].path);
}

std::vector<Link> find_links(const Step& step) {
  std::multimap<NodeId, int> by_next_value;
  for (int s = 0; s < std::ssize(step.states); ++s) {
    if (step.states[s].trace) by_next_value.emplace(step.states[s].next, s);
  }
  const EdgeFilter local = within_neurons(step.graph);
  std::vector<Link> links;
  for (const auto& [next, from] : by_next_value) {
    // What lies beyond another state's new value is linked through that state, unless links are
    // being left out.
    const auto passes = [&, own = next](NodeId id, NodeId operand) {
      const bool is_covered = !step.keeps_lists_apart && operand != own &&
                              by_next_value.contains(operand) &&
                              step.graph[operand].op != Op::carried;
      return !is_covered && local(id, operand);
    };
    // The new value links too, so that storing an input current does not hide the memory after it.
    const NodeSet reached = downstream(step.graph, {step.states[from].previous, next}, passes);
    for (const NodeId id : reached.sorted()) {
      for (auto [to, end] = by_next_value.equal_range(id); to != end; ++to)
        links.emplace_back(from, to->second);
    }
  }
  return links;
}

/// The states of each group, all in rising order.
std::vector<std::vector<int>> find_members(const Step& step) {
  std::vector<std::vector<int>> neighbours(step.states.size());
  for (const Link& link : find_links(step)) {
    if (is_kept_apart(step, link)) continue;
    neighbours[link.first].push_back(link.second);
    neighbours[link.second].push_back(link.first);
  }
  std::vector<std::vector<int>> members = strong_components(neighbours);
  std::erase_if(members, [&](const auto& states) { return !step.states[states[0]].trace; });
  for (std::vector<int>& states : members) std::ranges::sort(states);
  std::ranges::sort(members);
  return members;
}

/// Works out what each group holds, from sets that are made once for all groups.
class GroupFinder {
 public:
  explicit GroupFinder(const Step& step)
      : step_(step),
        graph_(step.graph),
        local_(within_neurons(graph_)),
        has_rows_(within_samples(graph_)),
        trainable_(trainable_nodes(step)),
        feeds_loss_(upstream(graph_, step.scored(), has_rows_)),
        new_values_(graph_.size()),
        scratch_(graph_) {
    for (const StepState& state : step.states) {
      if (state.trace) new_values_.insert(state.next);
    }
  }

  Group group_of(std::vector<int> states) {
    Group group{std::move(states)};
    group.update = find_update(group);
    group.sites = find_sites(group);
    group.mixers = find_mixers(group);
    group.spikes = find_spikes(group);
    for (const NodeId spike : group.spikes) {
      if (reaches_loss_outside(group, spike)) group.output_spikes.push_back(spike);
    }
    group.readout_leak = find_readout_leak(group);
    return group;
  }

 private:
  bool is_foreign_state(const Group& group, NodeId id) const {
    return new_values_[id] && !group.updates(id);
  }

  std::vector<NodeId> find_update(const Group& group) const {
    const std::vector<NodeId> previous = previous_nodes(step_, group);
    const std::vector<NodeId> next = next_nodes(step_, group);
    NodeSet update = between(graph_, previous, next, local_);
    for (const NodeId id : previous) update.insert(id);
    for (const NodeId id : next) update.insert(id);
    return update.sorted();
  }

  /// A weight has its trace in the first group that it meets.
  std::vector<NodeId> find_sites(const Group& group) const {
    const NodeSet feeds =
        upstream(graph_, next_nodes(step_, group), [&](NodeId id, NodeId operand) {
          return !is_foreign_state(group, id) && local_(id, operand);
        });
    std::vector<NodeId> sites = feeds.sorted();
    std::erase_if(sites, [&](NodeId id) {
      const NodeId weight = weight_of(graph_, id);
      return weight < 0 || !trainable_[weight];
    });
    return sites;
  }

  std::vector<NodeId> find_mixers(const Group& group) const {
    std::vector<NodeId> mixers = recurrent_paths(step_, group).sorted();
    std::erase_if(mixers, [&](NodeId id) {
      return graph_[id].op == Op::elementwise || graph_[id].op == Op::carried;
    });
    return mixers;
  }

  std::vector<NodeId> find_spikes(const Group& group) const {
    const NodeSet reached = downstream(graph_, group.update, [&](NodeId id, NodeId operand) {
      return !is_foreign_state(group, operand) && local_(id, operand);
    });
    std::vector<NodeId> spikes = reached.sorted();
    std::erase_if(spikes, [&](NodeId id) { return !graph_[id].is(Opcode::spike); });
    return spikes;
  }

  /// Whether a path leads from the node to this step's loss without entering the group's update.
  bool reaches_loss_outside(const Group& group, NodeId from) const {
    // No path leads back into the update from past its last node, so the search can stop there.
    const NodeId last = group.update.back();
    const NodeSet reached = downstream(graph_, {from}, [&](NodeId id, NodeId operand) {
      return operand <= last && !group.updates(id) && has_rows_(id, operand);
    });
    const auto leads_on = [&](NodeId id) { return id > last && feeds_loss_[id]; };
    return any_of(reached, step_.scored()) || std::ranges::any_of(reached.sorted(), leads_on);
  }

  std::optional<double> find_readout_leak(const Group& group) {
    if (group.states.size() != 1 || !group.spikes.empty() || !group.mixers.empty())
      return std::nullopt;
    const StepState& state = step_.states[group.states[0]];
    Derivatives one;
    one.add(state.previous, literal(scratch_, 1, state.initial.size()));
    const Expr leak =
        push_forward(scratch_, state.next + 1, one, within_neurons(scratch_))[state.next];
    if (!leak) return 0;
    const Expr shared = leak->op == Op::expand ? leak.operand(0) : leak;
    return shared->op == Op::literal ? std::optional(shared->number) : std::nullopt;
  }

  const Step& step_;
  const Graph& graph_;
  EdgeFilter local_;
  EdgeFilter has_rows_;
  NodeSet trainable_;
  NodeSet feeds_loss_;
  /// Of the states that are in some group.
  NodeSet new_values_;
  /// A copy of the graph, to take derivatives in.
  Graph scratch_;
};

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

std::vector<std::vector<NodeId>> find_uses(const Step& step) {
  const Graph& graph = step.graph;
  const std::vector<bool> live = graph.needed_by(step.results());
  std::vector<std::vector<NodeId>> all_uses;
  for (const StepParameter& parameter : step.parameters) {
    NodeSet uses(graph.size());
    for (const NodeId weight : downstream(graph, {parameter.node}, within_shared(graph)).sorted()) {
      graph.for_each_reader(weight, [&](NodeId id) {
        if (live[id] && weight_of(graph, id) == weight) uses.insert(id);
      });
    }
    all_uses.push_back(uses.sorted());
  }
  return all_uses;
}

std::vector<std::pair<int, int>> states_kept_apart(const Step& step) {
  if (!step.keeps_lists_apart) return {};
  std::vector<Link> links = find_links(step);
  std::erase_if(links, [&](const Link& link) { return !is_kept_apart(step, link); });
  return links;
}

std::vector<NodeId> previous_nodes(const Step& step, const Group& group) {
  return state_nodes(step, group, &StepState::previous);
}

std::vector<NodeId> next_nodes(const Step& step, const Group& group) {
  return state_nodes(step, group, &StepState::next);
}

std::vector<Group> find_groups(const Step& step) {
  GroupFinder finder(step);
  std::vector<Group> groups;
  for (std::vector<int>& states : find_members(step))
    groups.push_back(finder.group_of(std::move(states)));
  return groups;
}

void find_frozen_sites(Analysis& analysis) {
  if (analysis.frozen.empty()) return;
  NodeSet learns(analysis.step.graph.size());
  for (std::size_t p = 0; p < analysis.uses.size(); ++p) {
    if (analysis.is_frozen(analysis.step.parameters[p])) continue;
    for (const NodeId use : analysis.uses[p]) learns.insert(use);
  }
  for (Group& group : analysis.groups) {
    for (const NodeId site : group.sites) {
      if (!learns[site]) group.frozen_sites.insert(site);
    }
  }
}

std::vector<std::vector<int>> find_traced_weights(const Analysis& analysis) {
  std::multimap<NodeId, int> by_site;
  for (int g = 0; g < std::ssize(analysis.groups); ++g) {
    for (const NodeId site : analysis.groups[g].sites) by_site.emplace(site, g);
  }
  std::vector<std::vector<int>> traced_in;
  for (std::size_t p = 0; p < analysis.uses.size(); ++p) {
    std::set<int> groups;
    for (const NodeId use : analysis.uses[p]) {
      for (auto [found, end] = by_site.equal_range(use); found != end; ++found)
        groups.insert(found->second);
    }
    if (analysis.is_frozen(analysis.step.parameters[p])) groups.clear();
    traced_in.emplace_back(groups.begin(), groups.end());
  }
  return traced_in;
}

}  // namespace spiketrace
