#pragma once

#include <vector>

#include "graph/graph.h"

namespace spiketrace {

/// The strongly connected components of the graph in which node i depends on `needs[i]`. Each comes
/// after all that it depends on.
std::vector<std::vector<NodeId>> strong_components(const std::vector<std::vector<NodeId>>& needs);

}  // namespace spiketrace
