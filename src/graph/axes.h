#pragma once

#include <string_view>

#include "base/fail.h"
#include "spiketrace/graph/value.h"

namespace spiketrace {

/// Turns NumPy's `axis` of x into an index into x.dims(). `added` counts axes about to be inserted.
inline std::size_t sample_axis(std::string_view function, const Value& x, std::int64_t axis,
                               std::int64_t added = 0) {
  const std::int64_t ndim = x.ndim() + added;
  if (axis < -ndim || axis >= ndim) {
    fail("{}: there is no axis {} for the shape {}; give one from {} to {}", function, axis,
         x.shape().str(), -ndim, ndim - 1);
  }
  const std::int64_t from_front = axis < 0 ? axis + ndim : axis;
  if (x.batched() && from_front == 0) {
    fail("{}: axis {} of {} is the batch, and samples must stay apart; name other axes, such as -1",
         function, axis, x.shape().str());
  }
  return from_front - (x.batched() ? 1 : 0);
}

}  // namespace spiketrace
