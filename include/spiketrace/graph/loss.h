#pragma once

#include <functional>

#include "spiketrace/graph/value.h"

namespace spiketrace {

/// A traced function of one step's output and target that gives one value per sample.
using Loss = std::function<Value(const Value& output, const Value& target)>;

/// Inside a model's step: adds the sum of x, for each sample, to that step's loss.
void add_loss(const Operand& x);

}  // namespace spiketrace
