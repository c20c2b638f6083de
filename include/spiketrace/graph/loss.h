#pragma once

#include <functional>

#include "spiketrace/graph/value.h"

namespace spiketrace {

/// A traced function of one step's output and target that gives one value per sample.
using Loss = std::function<Value(const Value& output, const Value& target)>;

}  // namespace spiketrace
