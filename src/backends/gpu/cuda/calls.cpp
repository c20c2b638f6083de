#include "backends/gpu/cuda/calls.h"

#include "base/fail.h"

namespace spiketrace::gpu::cuda {

const Api& api() {
  static const Api kCalls;
  return kCalls;
}

const GraphApi& graph_api() {
  static const GraphApi kCalls;
  return kCalls;
}

std::string describe(int status) {
  const char* text = nullptr;
  return api().cuGetErrorString(status, &text) == 0 ? text : fmt::format("status {}", status);
}

void require(int status, const char* action) {
  if (status == kOutOfMemory) {
    fail(
        "CUDA could not {}: {}. Use a smaller batch or block, or see what else holds the GPU's "
        "memory",
        action, describe(status));
  }
  if (status != 0) fail<Error>("CUDA could not {}: {}", action, describe(status));
}

}  // namespace spiketrace::gpu::cuda
