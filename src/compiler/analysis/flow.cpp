#include "compiler/analysis/flow.h"

#include "graph/operation.h"

namespace spiketrace {

EdgeFilter everywhere() {
  return [](NodeId, NodeId) { return true; };
}

EdgeFilter within_neurons(const Graph& graph) {
  return [&graph](NodeId node, NodeId) {
    return graph[node].rate == Rate::step && operation(graph[node].op).is_local;
  };
}

EdgeFilter within_samples(const Graph& graph) {
  return [&graph](NodeId, NodeId operand) { return graph[operand].rate == Rate::step; };
}

EdgeFilter within_shared(const Graph& graph) {
  return [&graph](NodeId node, NodeId) { return graph[node].rate == Rate::shared; };
}

NodeSet downstream(const Graph& graph, const std::vector<NodeId>& sources,
                   const EdgeFilter& passes) {
  NodeSet reached(graph.size());
  for (const NodeId source : sources) reached[source] = true;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    for (std::size_t k = 0; k < node.operands.size() && !reached[id]; ++k) {
      const NodeId operand = node.operands[k];
      reached[id] = reached[operand] && is_differentiable(graph, id, k) && passes(id, operand);
    }
  }
  return reached;
}

NodeSet upstream(const Graph& graph, const std::vector<NodeId>& sinks, const EdgeFilter& passes) {
  NodeSet reached(graph.size());
  for (const NodeId sink : sinks) reached[sink] = true;
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    for (std::size_t k = 0; reached[id] && k < node.operands.size(); ++k) {
      if (is_differentiable(graph, id, k) && passes(id, node.operands[k]))
        reached[node.operands[k]] = true;
    }
  }
  return reached;
}

NodeId weight_of(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  const bool has_weight = node.op == Op::product || node.op == Op::expand;
  const bool is_shared = has_weight && graph[node.operands.back()].rate == Rate::shared;
  return is_shared && node.rate == Rate::step ? node.operands.back() : -1;
}

}  // namespace spiketrace
