#pragma once

#include <optional>

#include "compiler/analysis/analysis.h"
#include "compiler/analysis/flow.h"

// How a group depends on its own past, with nothing cut.
namespace spiketrace {

/// The nodes on any path from the group's old states to its new ones.
NodeSet recurrent_paths(const Step& step, const Group& group);

/// Whether a derivative leads from the node back to its first operand, in any number of steps.
bool feeds_its_own_input(const Step& step, NodeId id);

/// Whether the node multiplies a whole layer of the group's size by one shared, square matrix.
bool is_recurrent_matrix(const Step& step, const Group& group, NodeId id);

/// The group's one mixer, if that is a stored sparse matrix, whose pattern is then the Jacobian's.
std::optional<NodeId> sparse_recurrence(const Step& step, const Group& group);

}  // namespace spiketrace
