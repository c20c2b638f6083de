#pragma once

#include <algorithm>
#include <vector>

#include "graph/derivatives.h"

// Where derivatives can go within one step. Each search takes time for what it finds, and not for
// the whole graph, so asking about every layer of a deep model stays linear.
namespace spiketrace {

class NodeSet {
 public:
  explicit NodeSet(NodeId graph_size) : has_(graph_size) {}

  bool operator[](NodeId id) const { return has_[id]; }
  /// Returns whether it is new.
  bool insert(NodeId id);
  /// In rising order.
  std::vector<NodeId> sorted() const;

 private:
  std::vector<bool> has_;
  std::vector<NodeId> members_;
};

inline bool any_of(const NodeSet& set, const std::vector<NodeId>& nodes) {
  return std::ranges::any_of(nodes, [&](NodeId id) { return set[id]; });
}

/// Passes every edge.
EdgeFilter everywhere();
/// Passes the edges that keep both samples and neurons apart.
EdgeFilter within_neurons(const Graph& graph);
/// Passes the edges between values that have a row for each sample.
EdgeFilter within_samples(const Graph& graph);
/// Passes the edges between shared values.
EdgeFilter within_shared(const Graph& graph);

/// `sources`, and the nodes that a derivative reaches from them.
NodeSet downstream(const Graph& graph, const std::vector<NodeId>& sources,
                   const EdgeFilter& passes);
/// `sinks`, and the nodes from which a derivative reaches them.
NodeSet upstream(const Graph& graph, const std::vector<NodeId>& sinks, const EdgeFilter& passes);
/// The nodes on any path from a source to a sink, with both ends.
NodeSet between(const Graph& graph, const std::vector<NodeId>& sources,
                const std::vector<NodeId>& sinks, const EdgeFilter& passes);

/// The shared operand of a product or expansion that has rows, or -1 for any other node.
NodeId weight_of(const Graph& graph, NodeId id);

}  // namespace spiketrace
