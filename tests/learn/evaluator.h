#pragma once

#include <map>
#include <valarray>
#include <vector>

#include "graph/graph.h"

namespace spiketrace::test {

using Row = std::valarray<double>;
using RowsByNode = std::map<NodeId, Row>;

Row multiply_matrix(const Row& x, const Row& weights, const Node& product);

/// One sample's values at one step, and their forward derivatives, by plain loops.
class Evaluator {
 public:
  /// `leaves` holds the ports and the old states.
  Evaluator(const Graph& graph, const std::vector<bool>& needed, const RowsByNode& leaves);

  const Row& operator[](NodeId id) const { return values_[id]; }

  /// Every node's tangent, with those in `given` held at their values. With `neuronwise`, every
  /// operation that mixes positions is held constant. A product in `matrices` passes its input's
  /// tangent through that matrix, and not its own.
  std::vector<Row> tangents(const RowsByNode& given, bool neuronwise = false,
                            const RowsByNode& matrices = {}) const;

 private:
  Row compute(const Node& node) const;
  Row differentiate(NodeId id, const std::vector<Row>& tangents, const RowsByNode& matrices) const;

  const Graph& graph_;
  const std::vector<bool>& needed_;
  std::vector<Row> values_;
};

}  // namespace spiketrace::test
