#pragma once

#include <map>

#include "graph/step.h"

namespace spiketrace {

/// For each product with trainable weights, the fixed random ones that random feedback passes its
/// signal back through.
std::map<NodeId, Tensor> random_feedback(const Step& step, std::int64_t seed);

}  // namespace spiketrace
