#include "backends/gpu/workspace.h"

#include <utility>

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

}  // namespace spiketrace::gpu
