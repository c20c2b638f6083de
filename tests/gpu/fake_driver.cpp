// A CUDA driver for one sm_90 GPU whose kernels do nothing. It is written against the toolkit's
// header, and refuses what the documentation there forbids.

#include <cuda.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

// The driver has this older name too, and it is the one that every version has.
#undef cuEventElapsedTime

struct CUctx_st {};
struct CUstream_st {
  int synchronized = 0;
};
struct CUevent_st {
  CUstream stream = nullptr;
  int recorded_at = 0;
};
struct CUfunc_st {};
struct CUmod_st {
  std::string image;
  CUfunc_st function;
};

namespace {

constexpr std::size_t kMemory = 1 << 30;

bool initialized = false;
CUctx_st primary;
thread_local int pushed = 0;
std::map<CUdeviceptr, std::vector<char>, std::greater<>> allocations;
int objects = 0;

CUresult unless(bool is_wrong, CUresult error = CUDA_ERROR_INVALID_VALUE) {
  if (!initialized) return CUDA_ERROR_NOT_INITIALIZED;
  return is_wrong ? error : CUDA_SUCCESS;
}

CUresult in_context(bool is_wrong = false, CUresult error = CUDA_ERROR_INVALID_VALUE) {
  return pushed == 0 ? CUDA_ERROR_INVALID_CONTEXT : unless(is_wrong, error);
}

template <class Use>
CUresult with_memory(CUdeviceptr address, std::size_t bytes, CUstream stream, Use use) {
  const auto found = allocations.lower_bound(address);
  const bool is_inside =
      found != allocations.end() && address - found->first + bytes <= found->second.size();
  if (is_inside) use(found->second.data() + (address - found->first));
  return in_context(!is_inside || stream == nullptr);
}

template <class T>
CUresult make(T** object) {
  *object = new T;
  ++objects;
  return in_context();
}

template <class T>
CUresult destroy(T* object) {
  delete object;
  objects -= pushed > 0 ? 1 : 0;
  return in_context();
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

/// What has been made and not released, and the contexts left on this thread's stack.
int fake_driver_leaks() { return objects + static_cast<int>(allocations.size()) + pushed; }

CUresult cuInit(unsigned flags) {
  initialized = true;
  return unless(flags != 0);
}
CUresult cuGetErrorString(CUresult, const char** text) {
  return *text = "refused by the fake driver", CUDA_SUCCESS;
}
// NVRTC asks these of any driver that it finds, for a cache of its own.
CUresult cuDriverGetVersion(int* version) { return *version = CUDA_VERSION, CUDA_SUCCESS; }
CUresult cuGetExportTable(const void**, const CUuuid*) { return CUDA_ERROR_NOT_SUPPORTED; }

CUresult cuDeviceGetCount(int* count) { return *count = 1, unless(false); }
CUresult cuDeviceGet(CUdevice* device, int index) { return *device = 0, unless(index != 0); }
CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  return std::strncpy(name, "Fake", size), unless(false);
}
CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice) { return *bytes = kMemory, unless(false); }
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute name, CUdevice) {
  *value = name == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0;
  return unless(*value == 0 && name != CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  return *context = &primary, unless(false);
}
CUresult cuCtxPushCurrent(CUcontext context) { return ++pushed, unless(context != &primary); }
CUresult cuCtxPopCurrent(CUcontext* context) { return *context = &primary, unless(pushed-- == 0); }

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return flags == CU_STREAM_DEFAULT ? make(stream) : unless(true);
}
CUresult cuStreamDestroy(CUstream stream) { return destroy(stream); }
CUresult cuStreamSynchronize(CUstream stream) { return ++stream->synchronized, in_context(); }
CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return flags == CU_EVENT_DEFAULT ? make(event) : unless(true);
}
CUresult cuEventDestroy(CUevent event) { return destroy(event); }
CUresult cuEventRecord(CUevent event, CUstream stream) {
  return *event = {stream, stream->synchronized}, in_context();
}
CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  const auto is_over = [](CUevent event) {
    return event->stream != nullptr && event->recorded_at < event->stream->synchronized;
  };
  *milliseconds = 1;
  return in_context(!is_over(start) || !is_over(end), CUDA_ERROR_NOT_READY);
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  if (bytes > kMemory / 2) return CUDA_ERROR_OUT_OF_MEMORY;  // Others have the rest.
  std::vector<char> memory(bytes, 'x');
  *address = reinterpret_cast<CUdeviceptr>(memory.data());
  allocations[*address] = std::move(memory);
  return in_context(bytes == 0);
}
CUresult cuMemFree(CUdeviceptr address) {
  return in_context(pushed > 0 && allocations.erase(address) == 0);
}
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, std::size_t bytes, CUstream stream) {
  return with_memory(to, bytes, stream, [&](char* memory) { std::memset(memory, value, bytes); });
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, std::size_t bytes, CUstream stream) {
  return with_memory(to, bytes, stream, [&](char* memory) { std::memcpy(memory, from, bytes); });
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  return with_memory(from, bytes, stream, [&](char* memory) { std::memcpy(to, memory, bytes); });
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  // A cubin is an ELF file, whose names come before the table that its header points to here.
  constexpr std::size_t kSectionTable = 0x28;
  const char* bytes = static_cast<const char*>(image);
  if (std::strncmp(bytes, "\177ELF", 4) != 0) return CUDA_ERROR_INVALID_IMAGE;
  std::size_t size = 0;
  std::memcpy(&size, bytes + kSectionTable, sizeof size);
  const CUresult status = make(module);
  (*module)->image.assign(bytes, size);
  return status;
}
CUresult cuModuleUnload(CUmodule module) { return destroy(module); }
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  *function = &module->function;
  return in_context(module->image.find(std::string(".text.") + name + '\0') == std::string::npos,
                    CUDA_ERROR_NOT_FOUND);
}
CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned,
                        CUstream stream, void** arguments, void** extra) {
  const unsigned threads = block_x * block_y * block_z;
  return in_context(function == nullptr || std::min({grid_x, grid_y, grid_z, threads}) == 0 ||
                    threads > 1024 || stream == nullptr ||
                    (arguments == nullptr) == (extra == nullptr));
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
