#pragma once

#include <cstddef>

// The parts of the CUDA driver API and of NVRTC that are used, so that building needs no toolkit.
// Where the toolkit is present, the tests compare every line with its headers.

struct CUctx_st;
struct CUmod_st;
struct CUfunc_st;
struct CUstream_st;
struct CUevent_st;
struct _nvrtcProgram;

namespace spiketrace::gpu::cuda {

using Address = unsigned long long;

inline constexpr int kOutOfMemory = 2;
inline constexpr int kComputeCapabilityMajor = 75, kComputeCapabilityMinor = 76;
/// A stream that waits for the legacy default stream, which DLPack's producers write on.
inline constexpr unsigned kBlockingStream = 0;

}  // namespace spiketrace::gpu::cuda

// X(symbol, parameters). Each returns a status, which is 0 for success.
#define SPIKETRACE_CUDA_CALLS(X)                                                            \
  X(cuInit, unsigned)                                                                       \
  X(cuGetErrorString, int, const char**)                                                    \
  X(cuDeviceGetCount, int*)                                                                 \
  X(cuDeviceGet, int*, int)                                                                 \
  X(cuDeviceGetName, char*, int, int)                                                       \
  X(cuDeviceGetAttribute, int*, int, int)                                                   \
  X(cuDeviceTotalMem_v2, std::size_t*, int)                                                 \
  X(cuDevicePrimaryCtxRetain, CUctx_st**, int)                                              \
  X(cuCtxPushCurrent_v2, CUctx_st*)                                                         \
  X(cuCtxPopCurrent_v2, CUctx_st**)                                                         \
  X(cuStreamCreate, CUstream_st**, unsigned)                                                \
  X(cuStreamDestroy_v2, CUstream_st*)                                                       \
  X(cuStreamSynchronize, CUstream_st*)                                                      \
  X(cuEventCreate, CUevent_st**, unsigned)                                                  \
  X(cuEventDestroy_v2, CUevent_st*)                                                         \
  X(cuEventRecord, CUevent_st*, CUstream_st*)                                               \
  X(cuEventElapsedTime, float*, CUevent_st*, CUevent_st*)                                   \
  X(cuMemAlloc_v2, Address*, std::size_t)                                                   \
  X(cuMemFree_v2, Address)                                                                  \
  X(cuMemsetD8Async, Address, unsigned char, std::size_t, CUstream_st*)                     \
  X(cuMemcpyHtoDAsync_v2, Address, const void*, std::size_t, CUstream_st*)                  \
  X(cuMemcpyDtoHAsync_v2, void*, Address, std::size_t, CUstream_st*)                        \
  X(cuModuleLoadData, CUmod_st**, const void*)                                              \
  X(cuModuleUnload, CUmod_st*)                                                              \
  X(cuModuleGetFunction, CUfunc_st**, CUmod_st*, const char*)                               \
  X(cuLaunchKernel, CUfunc_st*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    unsigned, CUstream_st*, void**, void**)

#define SPIKETRACE_NVRTC_CALLS(X)                                                           \
  X(nvrtcVersion, int*, int*)                                                               \
  X(nvrtcCreateProgram, _nvrtcProgram**, const char*, const char*, int, const char* const*, \
    const char* const*)                                                                     \
  X(nvrtcDestroyProgram, _nvrtcProgram**)                                                   \
  X(nvrtcCompileProgram, _nvrtcProgram*, int, const char* const*)                           \
  X(nvrtcGetProgramLogSize, _nvrtcProgram*, std::size_t*)                                   \
  X(nvrtcGetProgramLog, _nvrtcProgram*, char*)                                              \
  X(nvrtcGetCUBINSize, _nvrtcProgram*, std::size_t*)                                        \
  X(nvrtcGetCUBIN, _nvrtcProgram*, char*)

/// Declares a call as a member of a struct that has a SharedLibrary called `library`.
#define SPIKETRACE_FIND_CALL(symbol, ...) \
  int (*symbol)(__VA_ARGS__) = library.find<int(__VA_ARGS__)>(#symbol);
