#include "compiler/analysis/flow.h"

#include "graph/operation.h"

namespace spiketrace {
namespace {

/// `neighbours(id, visit)` calls `visit` for each node that is one edge further on.
NodeSet search(const Graph& graph, const std::vector<NodeId>& starts, const auto& neighbours) {
  NodeSet reached(graph.size());
  std::vector<NodeId> open;
  const auto visit = [&](NodeId id) {
    if (reached.insert(id)) open.push_back(id);
  };
  std::ranges::for_each(starts, visit);
  while (!open.empty()) {
    const NodeId id = open.back();
    open.pop_back();
    neighbours(id, visit);
  }
  return reached;
}

}  // namespace

bool NodeSet::insert(NodeId id) {
  if (has_[id]) return false;
  has_[id] = true;
  members_.push_back(id);
  return true;
}

std::vector<NodeId> NodeSet::sorted() const {
  std::vector<NodeId> nodes = members_;
  std::ranges::sort(nodes);
  return nodes;
}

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
  return search(graph, sources, [&](NodeId id, const auto& visit) {
    graph.for_each_reader(id, [&](NodeId reader) {
      if (passes_derivative(graph, reader, id) && passes(reader, id)) visit(reader);
    });
  });
}

NodeSet upstream(const Graph& graph, const std::vector<NodeId>& sinks, const EdgeFilter& passes) {
  return search(graph, sinks, [&](NodeId id, const auto& visit) {
    const std::vector<NodeId>& operands = graph[id].operands;
    for (std::size_t k = 0; k < operands.size(); ++k) {
      if (is_differentiable(graph, id, k) && passes(id, operands[k])) visit(operands[k]);
    }
  });
}

NodeSet between(const Graph& graph, const std::vector<NodeId>& sources,
                const std::vector<NodeId>& sinks, const EdgeFilter& passes) {
  // Operands come before their readers, so no node past the last sink leads to one.
  const NodeId last = sinks.empty() ? -1 : std::ranges::max(sinks);
  const NodeSet reached = downstream(
      graph, sources, [&](NodeId id, NodeId operand) { return id <= last && passes(id, operand); });
  std::vector<NodeId> ends = sinks;
  std::erase_if(ends, [&](NodeId id) { return !reached[id]; });
  return upstream(graph, ends, [&](NodeId id, NodeId operand) {
    return reached[operand] && passes(id, operand);
  });
}

NodeId weight_of(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  const bool has_weight = node.applies_matrix() || node.op == Op::expand;
  const bool is_shared = has_weight && graph[node.operands.back()].rate == Rate::shared;
  return is_shared && node.rate == Rate::step ? node.operands.back() : -1;
}

}  // namespace spiketrace
