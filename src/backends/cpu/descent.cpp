#include "backends/cpu/descent.h"

#include <cmath>

#include "base/dispatch.h"
#include "base/fail.h"

namespace spiketrace::cpu {

bool sums_straight_into_ports(const Program& program) {
  return std::ranges::all_of(program.finish, [&](const Kernel& kernel) {
    const auto* outer = std::get_if<kernel::Outer>(&kernel);
    const auto* total = std::get_if<kernel::Total>(&kernel);
    const Ref sum = outer != nullptr ? outer->sum : total != nullptr ? total->sum : Ref{};
    return sum && !program.buffers[sum.buffer].port.empty() &&
           (outer != nullptr ? outer->rows : total->rows) != Storage::shared;
  });
}

void require_tame_sums(const Program& program, const Worker& worker) {
  const auto check = [&](Ref ref, Storage rows, double bound = 1e15) {
    for (std::int64_t row = 0;
         ref && row < worker.samples * (rows == Storage::block ? worker.steps : 1); ++row) {
      with_real_type(program.dtype, [&]<class T>(T) {
        const T* const values = worker.row<T>(ref, row % worker.samples, row / worker.samples);
        if (!std::all_of(values, values + program.buffers[ref.buffer].format.width,
                         [&](T value) { return std::abs(value) < bound; }))
          fail<DivergenceError>(
              "the loss or the gradient is NaN or huge, so the parameters were not updated. "
              "Lower the learning rate, or scale the inputs or initial weights down");
      });
    }
  };
  // The loss is among the results that the caller would refuse, too late.
  for (std::int32_t b = 0; b < std::ssize(program.buffers); ++b) {
    const Buffer& buffer = program.buffers[b];
    if (!buffer.port.empty() && buffer.storage == Storage::block && buffer.format == RowFormat{})
      check({b}, Storage::block, HUGE_VAL);
  }
  for (const Kernel& kernel : program.finish) {
    if (const auto* outer = std::get_if<kernel::Outer>(&kernel))
      check(outer->g, outer->rows), check(outer->x.values, outer->rows);
    if (const auto* total = std::get_if<kernel::Total>(&kernel)) check(total->in, total->rows);
  }
}

}  // namespace spiketrace::cpu
