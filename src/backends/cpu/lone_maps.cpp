#include "backends/cpu/lone_maps.h"

#include <map>
#include <set>

namespace spiketrace::cpu {

std::vector<bool> find_lone_maps(const Program& program, const Sweep& sweep) {
  struct Use {
    std::set<std::size_t> kernels;
    bool is_written = false;
  };
  std::map<std::int32_t, Use> uses;
  std::vector<bool> is_lone;
  for (Kernel kernel : sweep.kernels) {
    for_each_ref(kernel, [&](Ref ref, bool written) {
      uses[ref.buffer].kernels.insert(is_lone.size());
      uses[ref.buffer].is_written |= written;
    });
    is_lone.push_back(std::holds_alternative<kernel::Map>(kernel));
  }
  for (const auto& [buffer, use] : uses) {
    const bool is_exchanged = use.is_written && use.kernels.size() > 1;
    // Rows that alternate have no stride.
    if (!is_exchanged && program.buffers[buffer].storage != Storage::rolling) continue;
    for (const std::size_t kernel : use.kernels) is_lone[kernel] = false;
  }
  return is_lone;
}

}  // namespace spiketrace::cpu
