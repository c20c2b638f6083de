#pragma once

#include "compiler/analysis/analysis.h"
#include "compiler/analysis/flow.h"

namespace spiketrace {

/// Finds the hidden groups, in the order of their first states, and the sites that drive each.
std::vector<Group> find_groups(const Step& step);

/// For each parameter, the groups that have a site which it feeds.
std::vector<std::vector<int>> find_traced_weights(const Step& step,
                                                  const std::vector<Group>& groups);

/// The parameters, and the shared values computed from them.
NodeSet trainable_nodes(const Step& step);

/// The live nodes with rows that a parameter enters through.
std::vector<NodeId> uses_of(const Step& step, const StepParameter& parameter);

/// Whether the first name at which two paths differ is an index into a list of layers.
bool in_separate_layers(const std::string& a, const std::string& b);

/// The nodes of a group's states, before and after the step.
std::vector<NodeId> previous_nodes(const Step& step, const Group& group);
std::vector<NodeId> next_nodes(const Step& step, const Group& group);

}  // namespace spiketrace
