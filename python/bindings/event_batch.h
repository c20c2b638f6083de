#pragma once

#include <cstdint>
#include <vector>

#include "spiketrace/learn/batch.h"

namespace spiketrace::python {

/// An EventInput that owns its events. It never changes.
struct EventBatch {
  EventInput view() const { return {steps, {samples.begin(), samples.end()}}; }

  std::int64_t steps = 0;
  /// Of one step.
  Dims dims;
  std::vector<std::vector<Event>> samples;
};

}  // namespace spiketrace::python
