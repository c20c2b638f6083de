#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/step.h"
#include "spiketrace/learn/learner.h"

namespace spiketrace::exchange {

/// A learner's step, with its loss, as an exporter needs it: what only training does is left out,
/// and each value that all samples share has become a constant. With `keeps_parameters`, the
/// parameters and what is made from them stay.
///
/// It refuses what no exporter can hold. `format` is for that message.
Step frozen_step(const Learner& learner, bool keeps_parameters, std::string_view format);

/// Marks what the output and the next states are computed from, with no spike's surrogate.
std::vector<bool> forward_nodes(const Step& step);

/// Those of a literal or a constant, perhaps expanded. Nothing for any other node.
std::optional<std::vector<double>> values_of(const Graph& graph, NodeId id);

/// Such as "exp (model.py:12)".
std::string describe_node(const Graph& graph, NodeId id);

}  // namespace spiketrace::exchange
