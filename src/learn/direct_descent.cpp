#include "learn/direct_descent.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "base/fail.h"
#include "compiler/block_task.h"

namespace spiketrace {
namespace {

/// Which rows a kernel adds up, if that is all that it does.
std::optional<Storage> summed_rows(const Kernel& kernel) {
  if (const auto* outer = std::get_if<kernel::Outer>(&kernel)) return outer->rows;
  if (const auto* total = std::get_if<kernel::Total>(&kernel)) return total->rows;
  return std::nullopt;
}

}  // namespace

bool allows_direct_descent(const Program& program) {
  const auto sums_over_samples = [](const Kernel& kernel) {
    const std::optional<Storage> rows = summed_rows(kernel);
    return rows && *rows != Storage::shared;
  };
  const bool sums_are_ports = sums_to_clear(program, program.finish).empty();
  return sums_are_ports && std::ranges::all_of(program.finish, sums_over_samples);
}

std::vector<Bound> direct_descent_bounds(const Program& program) {
  // Products of two such factors can be summed by the million, and still fit a float.
  constexpr double kLargestFactor = 1e15;
  std::vector<Bound> bounds;
  for (std::int32_t b = 0; b < std::ssize(program.buffers); ++b) {
    if (program.buffers[b].port == ports::kLoss)
      bounds.push_back({{b}, Storage::block, std::numeric_limits<double>::infinity()});
  }
  for (const Kernel& kernel : program.finish) {
    for (const auto& [name, ref, access] : operands_of(kernel)) {
      const bool is_real = program.buffers[ref.buffer].format.kind == RowFormat::Kind::reals;
      if (access == Access::read && is_real)
        bounds.push_back({ref, summed_rows(kernel).value(), kLargestFactor});
    }
  }
  return bounds;
}

void refuse_direct_descent() {
  fail<DivergenceError>(
      "the loss or the gradient is NaN or huge, so the parameters were not updated. Lower the "
      "learning rate, or scale the inputs or initial weights down");
}

}  // namespace spiketrace
