#pragma once

#include "compiler/analysis/analysis.h"
#include "compiler/analysis/flow.h"

namespace spiketrace {

/// Finds the hidden groups, in the order of their first states, and the sites that drive each.
std::vector<Group> find_groups(const Step& step);

/// For each parameter, the live nodes with rows that it enters through.
std::vector<std::vector<NodeId>> find_uses(const Step& step);

/// Fills in each group's frozen sites. The parameters' uses must be known.
void find_frozen_sites(Analysis& analysis);

/// For each parameter that learns, the groups that have a site which it feeds.
std::vector<std::vector<int>> find_traced_weights(const Analysis& analysis);

/// The parameters, and the shared values computed from them.
NodeSet trainable_nodes(const Step& step);

/// Pairs of states that Step::keeps_lists_apart has kept from sharing a group.
std::vector<std::pair<int, int>> states_kept_apart(const Step& step);

/// The nodes of a group's states, before and after the step.
std::vector<NodeId> previous_nodes(const Step& step, const Group& group);
std::vector<NodeId> next_nodes(const Step& step, const Group& group);

}  // namespace spiketrace
