#pragma once

#include <string>

#include "backends/gpu/cuda/api.h"
#include "base/platform.h"
#include "base/shared_library.h"

// The driver's calls, found at run time.
namespace spiketrace::gpu::cuda {

struct Api {
  SharedLibrary library{{library_file("cuda", "1")},
                        "install NVIDIA's driver, or choose the device cpu or opencl"};
  SPIKETRACE_CUDA_CALLS(SPIKETRACE_FIND_CALL)
};
const Api& api();

/// Only from kFirstWithGraphs on.
struct GraphApi {
  const SharedLibrary& library = api().library;
  SPIKETRACE_CUDA_GRAPH_CALLS(SPIKETRACE_FIND_CALL)
};
const GraphApi& graph_api();

std::string describe(int status);
/// `action` completes "CUDA could not".
void require(int status, const char* action);

/// Makes a context this thread's for a while, and then gives the caller's back.
class Current {
 public:
  explicit Current(CUctx_st* context) : pushed_(api().cuCtxPushCurrent_v2(context) == 0) {}
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    CUctx_st* ours = nullptr;
    if (pushed_) api().cuCtxPopCurrent_v2(&ours);
  }

 private:
  /// If not, the next call fails and says so.
  bool pushed_;
};

}  // namespace spiketrace::gpu::cuda
