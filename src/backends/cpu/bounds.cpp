#include "backends/cpu/bounds.h"

#include <algorithm>
#include <cmath>

#include "base/dispatch.h"

namespace spiketrace::cpu {

bool holds(const Bound& bound, const Program& program, const Worker& worker) {
  const std::int64_t width = program.buffers[bound.ref.buffer].format.width;
  const std::int64_t steps = bound.rows == Storage::block ? worker.steps : 1;
  return with_real_type(program.dtype, [&]<class T>(T) {
    const auto is_within = [limit = bound.limit](T value) { return std::abs(value) < limit; };
    for (std::int64_t step = 0; step < steps; ++step) {
      for (std::int64_t sample = 0; sample < worker.samples; ++sample) {
        const T* const row = worker.row<T>(bound.ref, sample, step);
        if (!std::all_of(row, row + width, is_within)) return false;
      }
    }
    return true;
  });
}

}  // namespace spiketrace::cpu
