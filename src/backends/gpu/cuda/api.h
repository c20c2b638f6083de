#pragma once

#include <array>
#include <cstddef>

// The parts of the CUDA driver API and of NVRTC that are used, so that building needs no toolkit.
// Where the toolkit is present, the tests compare every line with its headers.

struct CUctx_st;
struct CUmod_st;
struct CUfunc_st;
struct CUstream_st;
struct CUevent_st;
struct CUgraph_st;
struct CUgraphNode_st;
struct CUgraphExec_st;
struct CUDA_KERNEL_NODE_PARAMS_v2_st;
struct _nvrtcProgram;

namespace spiketrace::gpu::cuda {

using Address = unsigned long long;

inline constexpr int kOutOfMemory = 2;
/// A binary that is damaged, is for another GPU, or is PTX that is too new.
inline constexpr std::array kForeignImage{200, 209, 222};
inline constexpr int kComputeCapabilityMajor = 75, kComputeCapabilityMinor = 76;
/// A stream that waits for the legacy default stream, which DLPack's producers write on.
inline constexpr unsigned kBlockingStream = 0;
inline constexpr unsigned kEventWithoutTime = 2;
/// The version of the driver from which it has SPIKETRACE_CUDA_GRAPH_CALLS.
inline constexpr int kFirstWithGraphs = 12000;

/// CUDA_KERNEL_NODE_PARAMS_v2
struct KernelNode {
  CUfunc_st* function = nullptr;
  std::array<unsigned, 3> grid{}, block{};
  unsigned shared_bytes = 0;
  void** arguments = nullptr;
  std::array<void*, 3> unused{};
};

}  // namespace spiketrace::gpu::cuda

// X(symbol, parameters). Each returns a status, which is 0 for success.
#define SPIKETRACE_CUDA_CALLS(X)                                                            \
  X(cuInit, unsigned)                                                                       \
  X(cuGetErrorString, int, const char**)                                                    \
  X(cuDriverGetVersion, int*)                                                               \
  X(cuDeviceGetCount, int*)                                                                 \
  X(cuDeviceGet, int*, int)                                                                 \
  X(cuDeviceGetName, char*, int, int)                                                       \
  X(cuDeviceGetAttribute, int*, int, int)                                                   \
  X(cuDeviceTotalMem_v2, std::size_t*, int)                                                 \
  X(cuDevicePrimaryCtxRetain, CUctx_st**, int)                                              \
  X(cuCtxPushCurrent_v2, CUctx_st*)                                                         \
  X(cuCtxPopCurrent_v2, CUctx_st**)                                                         \
  X(cuCtxSynchronize, void)                                                                 \
  X(cuStreamCreate, CUstream_st**, unsigned)                                                \
  X(cuStreamDestroy_v2, CUstream_st*)                                                       \
  X(cuStreamSynchronize, CUstream_st*)                                                      \
  X(cuStreamWaitEvent, CUstream_st*, CUevent_st*, unsigned)                                 \
  X(cuEventCreate, CUevent_st**, unsigned)                                                  \
  X(cuEventDestroy_v2, CUevent_st*)                                                         \
  X(cuEventRecord, CUevent_st*, CUstream_st*)                                               \
  X(cuEventElapsedTime, float*, CUevent_st*, CUevent_st*)                                   \
  X(cuMemAlloc_v2, Address*, std::size_t)                                                   \
  X(cuMemFree_v2, Address)                                                                  \
  X(cuMemHostAlloc, void**, std::size_t, unsigned)                                          \
  X(cuMemFreeHost, void*)                                                                   \
  X(cuMemcpyDtoDAsync_v2, Address, Address, std::size_t, CUstream_st*)                      \
  X(cuMemsetD8Async, Address, unsigned char, std::size_t, CUstream_st*)                     \
  X(cuMemcpyHtoDAsync_v2, Address, const void*, std::size_t, CUstream_st*)                  \
  X(cuMemcpyDtoHAsync_v2, void*, Address, std::size_t, CUstream_st*)                        \
  X(cuModuleLoadData, CUmod_st**, const void*)                                              \
  X(cuModuleUnload, CUmod_st*)                                                              \
  X(cuModuleGetFunction, CUfunc_st**, CUmod_st*, const char*)                               \
  X(cuLaunchKernel, CUfunc_st*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    unsigned, CUstream_st*, void**, void**)

#define SPIKETRACE_CUDA_GRAPH_CALLS(X)                                                           \
  X(cuGraphCreate, CUgraph_st**, unsigned)                                                       \
  X(cuGraphDestroy, CUgraph_st*)                                                                 \
  X(cuGraphAddKernelNode_v2, CUgraphNode_st**, CUgraph_st*, CUgraphNode_st* const*, std::size_t, \
    const CUDA_KERNEL_NODE_PARAMS_v2_st*)                                                        \
  X(cuGraphInstantiateWithFlags, CUgraphExec_st**, CUgraph_st*, unsigned long long)              \
  X(cuGraphLaunch, CUgraphExec_st*, CUstream_st*)                                                \
  X(cuGraphExecDestroy, CUgraphExec_st*)

#define SPIKETRACE_NVRTC_CALLS(X)                                                           \
  X(nvrtcVersion, int*, int*)                                                               \
  X(nvrtcGetNumSupportedArchs, int*)                                                        \
  X(nvrtcGetSupportedArchs, int*)                                                           \
  X(nvrtcCreateProgram, _nvrtcProgram**, const char*, const char*, int, const char* const*, \
    const char* const*)                                                                     \
  X(nvrtcDestroyProgram, _nvrtcProgram**)                                                   \
  X(nvrtcCompileProgram, _nvrtcProgram*, int, const char* const*)                           \
  X(nvrtcGetProgramLogSize, _nvrtcProgram*, std::size_t*)                                   \
  X(nvrtcGetProgramLog, _nvrtcProgram*, char*)                                              \
  X(nvrtcGetPTXSize, _nvrtcProgram*, std::size_t*)                                          \
  X(nvrtcGetPTX, _nvrtcProgram*, char*)                                                     \
  X(nvrtcGetCUBINSize, _nvrtcProgram*, std::size_t*)                                        \
  X(nvrtcGetCUBIN, _nvrtcProgram*, char*)

/// Declares a call as a member of a struct that has a SharedLibrary called `library`.
#define SPIKETRACE_FIND_CALL(symbol, ...) \
  int (*symbol)(__VA_ARGS__) = library.find<int(__VA_ARGS__)>(#symbol);
