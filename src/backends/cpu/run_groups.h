#pragma once

#include <utility>
#include <vector>

#include "backends/cpu/machine.h"

namespace spiketrace::cpu {

/// A layout as groups of evenly spaced runs, if its last axis is adjacent numbers.
class RunGroups {
 public:
  /// For `adding`, the runs of a group must not overlap, so it may take another axis than the next.
  RunGroups(const Strided& layout, bool adding) {
    const std::int64_t last = std::ssize(layout.dims) - 1;
    if (last < 1 || layout.strides[last] != 1) return;
    const std::int64_t length = layout.dims[last];
    std::int64_t axis = last - 1;
    while (adding && axis >= 0 && std::abs(layout.strides[axis]) < length) --axis;
    if (axis < 0) return;
    const Dims dense_strides = row_major_strides(layout.dims);
    runs = {layout.dims[axis], length, layout.strides[axis], dense_strides[axis]};
    if (adding) std::swap(runs.in_stride, runs.out_stride);
    Strided firsts = layout;
    firsts.dims[axis] = firsts.dims[last] = 1;
    starts.resize(firsts.size());
    firsts.for_each([&](std::int64_t k, std::int64_t address) { starts[k].address = address; });
    Strided{firsts.dims, dense_strides}.for_each(
        [&](std::int64_t k, std::int64_t index) { starts[k].index = index; });
  }

  struct Start {
    std::int64_t index, address;
  };
  /// Empty for any other layout.
  std::vector<Start> starts;
  Runs runs{};
};

}  // namespace spiketrace::cpu
