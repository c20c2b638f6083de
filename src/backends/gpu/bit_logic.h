#pragma once

#include "backends/gpu/workspace.h"
#include "runtime/bit_logic.h"

namespace spiketrace::gpu {

/// Runs a batch with one upload and four launches. Then it reads the verdicts, and the records only
/// if some candidate is accepted. The start of the first batch is the kernels' trial against the
/// CPU.
class BitLogicRunner {
 public:
  explicit BitLogicRunner(Workspace& workspace) : workspace_(workspace) {}

  std::vector<std::uint64_t> run(const BitLogic& batch);

 private:
  std::vector<std::uint64_t> run(const BitLogic& batch, const std::vector<Handle>& kernels);

  Workspace& workspace_;
  std::int64_t lanes_ = workspace_.lanes.value_or(workspace_.fixed_lanes(64));
  std::vector<Handle> kernels_;
};

}  // namespace spiketrace::gpu
