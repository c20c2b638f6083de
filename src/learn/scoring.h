#pragma once

#include <functional>

#include "spiketrace/learn/fit.h"

namespace spiketrace {

/// Puts `batch` through `call`, a method of the learner, and adds how it did to `total`.
void measure(Learner& learner, const Batch& batch, CallOptions options, const Metrics& metrics,
             Score& total, const std::function<Result(const CallOptions&)>& call);

}  // namespace spiketrace
