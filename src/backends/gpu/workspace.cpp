#include "backends/gpu/workspace.h"

#include <utility>

#include "backends/gpu/library.h"

namespace spiketrace::gpu {

Compiler::Trial Workspace::uncounted(Compiler::Trial trial) {
  return [this, run = std::move(trial)](const std::vector<Handle>& kernels) {
    const Queue::Uncounted uncounted(queue);
    std::unique_ptr<Tally> kept = std::exchange(tally, std::make_unique<Tally>(queue));
    try {
      const bool passes = run(kernels);
      tally = std::move(kept);
      return passes;
    } catch (...) {
      tally = std::move(kept);
      throw;
    }
  };
}

Handle Workspace::fixed_kernel(const std::string& role, DType dtype, std::int64_t group_size,
                               const std::function<bool(Handle)>& passes_trial) {
  const std::pair key(role, dtype);
  if (!fixed_kernels_.contains(key)) {
    const KernelSource source{role, group_size, source_file(role + ".cl")};
    const auto trial = [&](const std::vector<Handle>& tried) { return passes_trial(tried[0]); };
    const Handle kernel = compiler.compile(basic_library(dtype), {&source, 1}, uncounted(trial))[0];
    fixed_kernels_[key] = kernel;
  }
  return fixed_kernels_[key];
}

}  // namespace spiketrace::gpu
