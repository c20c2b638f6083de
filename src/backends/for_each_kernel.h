#pragma once

#include <algorithm>

#include "runtime/program.h"

namespace spiketrace {

/// Calls `visit` on each kernel of a Program, in order. It may change those of one that is not
/// const.
void for_each_kernel(auto& program, const auto& visit) {
  std::ranges::for_each(program.setup, visit);
  for (auto& sweep : program.sweeps) std::ranges::for_each(sweep.kernels, visit);
  std::ranges::for_each(program.finish, visit);
}

}  // namespace spiketrace
