#include "compiler/rules/feedback.h"

#include <cmath>

#include "compiler/analysis/groups.h"
#include "spiketrace/base/random.h"

namespace spiketrace {

std::map<NodeId, Tensor> random_feedback(const Step& step, std::int64_t seed) {
  const Graph& graph = step.graph;
  const std::vector<bool> live = graph.needed_by(step.results());
  const NodeSet trainable = trainable_nodes(step);
  std::map<NodeId, Tensor> matrices;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const NodeId weight = weight_of(graph, id);
    if (!live[id] || !graph[id].applies_matrix() || weight < 0 || !trainable[weight]) continue;
    // Numbered among themselves, since saving a step renumbers its nodes.
    Random random = Random(seed).fork(matrices.size());
    matrices[id] = random.normal({graph[weight].width}, 1 / std::sqrt(graph[id].inner));
  }
  return matrices;
}

}  // namespace spiketrace
