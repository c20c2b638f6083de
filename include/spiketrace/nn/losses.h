#pragma once

#include "spiketrace/graph/value.h"

namespace spiketrace::losses {

/// -log softmax(logits)[label], for logits [batch, ..., classes] and integer labels [batch, ...].
Value cross_entropy(const Value& logits, const Value& labels);

/// Half the sum of (output - target)^2 over each sample's entries.
Value squared_error(const Value& output, const Value& target);

}  // namespace spiketrace::losses
