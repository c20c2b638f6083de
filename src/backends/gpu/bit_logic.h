#pragma once

#include "backends/gpu/executable.h"
#include "runtime/bit_logic.h"

namespace spiketrace::gpu {

/// Runs BitLogic batches. Its kernels are compiled when first needed.
class BitLogicRunner {
 public:
  explicit BitLogicRunner(Workspace& workspace) : workspace_(workspace) {}

  std::vector<std::uint64_t> run(const BitLogic& batch);

 private:
  Workspace& workspace_;
  std::unique_ptr<Kernels> kernels_;
};

}  // namespace spiketrace::gpu
