// A CUDA driver for one GPU, written against the toolkit's header. It refuses what the
// documentation there forbids, and does a stream's work as late as it may, so that a missing wait
// shows.
//
// Kernels from the real NVRTC do nothing. Those from the stand-in, nvrtc.cpp, run on the host.

#include "gpu/stand_in/driver.h"

#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

// The driver has this older name too, and it is the one that every version has.
#undef cuEventElapsedTime

using Work = std::function<void()>;

struct CUctx_st {};
struct CUstream_st {
  /// Does so many of all that it has ever been given.
  void run_until(std::size_t count) {
    while (done < count) {
      const Work work = std::move(queued.front());
      queued.pop_front();
      ++done;
      work();
    }
  }
  std::size_t given() const { return done + queued.size(); }

  std::deque<Work> queued;
  std::size_t done = 0;
};
struct CUevent_st {
  bool has_time = false;
  CUstream stream = nullptr;
  std::size_t after = 0;
};
struct CUfunc_st {
  bool (*run)(unsigned, unsigned, void**) = nullptr;
  int parameters = 0;
};
struct CUmod_st {
  std::string image;
  void* library = nullptr;
  std::list<CUfunc_st> functions;
};
struct CUgraphNode_st {
  Work launch;
};
struct CUgraph_st {
  std::list<CUgraphNode_st> nodes;
};
struct CUgraphExec_st : CUgraph_st {};

namespace {

using Blocks = std::map<const char*, std::vector<char>, std::greater<>>;

constexpr std::size_t kMemory = 1 << 30;

spiketrace::test::StandIn state;
/// A forked child cannot use what its parent started.
pid_t started_by = 0;
CUctx_st primary;
thread_local int pushed = 0;
Blocks allocations, pinned;
std::set<CUstream> streams;
int objects = 0;
bool has_failed = false;

CUresult unless(bool is_wrong, CUresult error = CUDA_ERROR_INVALID_VALUE) {
  if (started_by != getpid()) return CUDA_ERROR_NOT_INITIALIZED;
  return is_wrong ? error : CUDA_SUCCESS;
}

CUresult in_context(bool is_wrong = false, CUresult error = CUDA_ERROR_INVALID_VALUE) {
  return pushed == 0 ? CUDA_ERROR_INVALID_CONTEXT : unless(is_wrong, error);
}

char* at(CUdeviceptr address) { return std::bit_cast<char*>(address); }

bool holds(const Blocks& blocks, const void* start, std::size_t bytes) {
  const char* const first = static_cast<const char*>(start);
  const auto found = blocks.lower_bound(first);
  return found != blocks.end() && first - found->first + bytes <= found->second.size();
}

char* add_block(Blocks& blocks, std::size_t bytes) {
  std::vector<char> memory(bytes, 'x');
  char* const start = memory.data();
  blocks[start] = std::move(memory);
  return start;
}

CUresult enqueue(CUstream stream, bool is_wrong, Work work) {
  const CUresult status = in_context(is_wrong || stream == nullptr);
  if (status == CUDA_SUCCESS) stream->queued.push_back(std::move(work));
  return status;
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

/// Empty if the launch is not allowed. Its arguments are read now.
Work launch_of(const CUDA_KERNEL_NODE_PARAMS& given) {
  const unsigned threads = given.blockDimX * given.blockDimY * given.blockDimZ;
  if (given.func == nullptr || threads > 1024 || given.kernelParams == nullptr ||
      given.extra != nullptr ||
      std::min({given.gridDimX, given.gridDimY, given.gridDimZ, threads}) == 0)
    return {};
  std::vector<std::uint64_t> values(given.func->parameters);
  for (std::size_t k = 0; k < values.size(); ++k) std::memcpy(&values[k], given.kernelParams[k], 8);
  return [values, threads, run = given.func->run, blocks = given.gridDimX]() mutable {
    std::vector<void*> pointers;
    for (std::uint64_t& value : values) pointers.push_back(&value);
    if (run != nullptr && !run(blocks, threads, pointers.data())) has_failed = true;
  };
}

void* load_for_host(const char* image) {
  char* library = nullptr;
  const std::streamsize size = std::strtol(image, &library, 10);
  std::string path = std::filesystem::temp_directory_path() / "stand-in-XXXXXX";
  close(mkstemp(path.data()));
  std::ofstream(path, std::ios::binary).write(library + 1, size);
  void* const loaded = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  std::filesystem::remove(path);
  return loaded;
}

}  // namespace

spiketrace::test::StandIn* spiketrace::test::stand_in() { return &state; }
int spiketrace::test::stand_in_leaks() {
  return objects + static_cast<int>(allocations.size() + pinned.size()) + pushed;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

CUresult cuInit(unsigned flags) {
  if (started_by == 0) started_by = getpid();
  return unless(flags != 0);
}
CUresult cuGetErrorString(CUresult status, const char** text) {
  *text = status == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "refused by the stand-in driver";
  return CUDA_SUCCESS;
}
CUresult cuDriverGetVersion(int* version) { return *version = state.driver_version, CUDA_SUCCESS; }
// NVRTC asks this of any driver that it finds, for a cache of its own.
CUresult cuGetExportTable(const void**, const CUuuid*) { return CUDA_ERROR_NOT_SUPPORTED; }

CUresult cuDeviceGetCount(int* count) { return *count = 1, unless(false); }
CUresult cuDeviceGet(CUdevice* device, int index) { return *device = 0, unless(index != 0); }
CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  return std::strncpy(name, "Stand-in", size), unless(false);
}
CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice) { return *bytes = kMemory, unless(false); }
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute name, CUdevice) {
  const bool is_major = name == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
  *value = is_major ? state.architecture / 10 : state.architecture % 10;
  return unless(!is_major && name != CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  return *context = &primary, unless(false);
}
CUresult cuCtxPushCurrent(CUcontext context) { return ++pushed, unless(context != &primary); }
CUresult cuCtxPopCurrent(CUcontext* context) { return *context = &primary, unless(pushed-- == 0); }
CUresult cuCtxSynchronize() {
  for (CUstream stream : streams) stream->run_until(stream->given());
  return in_context();
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  if (flags != CU_STREAM_DEFAULT) return unless(true);
  const CUresult status = make(stream);
  streams.insert(*stream);
  return status;
}
CUresult cuStreamDestroy(CUstream stream) {
  cuCtxSynchronize();
  streams.erase(stream);
  return destroy(stream);
}
CUresult cuStreamSynchronize(CUstream stream) {
  stream->run_until(stream->given());
  return in_context(has_failed, CUDA_ERROR_LAUNCH_FAILED);
}
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return enqueue(stream, flags != 0 || event->stream == nullptr,
                 [now = *event] { now.stream->run_until(now.after); });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  if (flags != CU_EVENT_DEFAULT && flags != CU_EVENT_DISABLE_TIMING) return unless(true);
  const CUresult status = make(event);
  (*event)->has_time = flags == CU_EVENT_DEFAULT;
  return status;
}
CUresult cuEventDestroy(CUevent event) { return destroy(event); }
CUresult cuEventRecord(CUevent event, CUstream stream) {
  return *event = {event->has_time, stream, stream->given()}, in_context();
}
CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  const auto is_over = [](CUevent event) {
    return event->has_time && event->stream != nullptr && event->after <= event->stream->done;
  };
  *milliseconds = 1;
  return in_context(!is_over(start) || !is_over(end), CUDA_ERROR_NOT_READY);
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  if (bytes > kMemory / 2) return CUDA_ERROR_OUT_OF_MEMORY;  // Others have the rest.
  ++state.allocations;
  *address = std::bit_cast<CUdeviceptr>(add_block(allocations, bytes));
  return in_context(bytes == 0);
}
CUresult cuMemFree(CUdeviceptr address) {
  cuCtxSynchronize();
  return in_context(pushed > 0 && allocations.erase(at(address)) == 0);
}
CUresult cuMemHostAlloc(void** memory, std::size_t bytes, unsigned flags) {
  *memory = add_block(pinned, bytes);
  return in_context(bytes == 0 || flags != 0);
}
CUresult cuMemFreeHost(void* memory) {
  return in_context(pushed > 0 && pinned.erase(static_cast<char*>(memory)) == 0);
}
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, std::size_t bytes, CUstream stream) {
  return enqueue(stream, !holds(allocations, at(to), bytes),
                 [=] { std::memset(at(to), value, bytes); });
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  return enqueue(stream, !holds(allocations, at(to), bytes) || !holds(allocations, at(from), bytes),
                 [=] { std::memcpy(at(to), at(from), bytes); });
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, std::size_t bytes, CUstream stream) {
  state.unpinned_copies += holds(pinned, from, bytes) ? 0 : 1;
  return enqueue(stream, !holds(allocations, at(to), bytes),
                 [=] { std::memcpy(at(to), from, bytes); });
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  state.unpinned_copies += holds(pinned, to, bytes) ? 0 : 1;
  return enqueue(stream, !holds(allocations, at(from), bytes),
                 [=] { std::memcpy(to, at(from), bytes); });
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  // A cubin is an ELF file, whose names come before the table that its header points to here.
  constexpr std::size_t kSectionTable = 0x28;
  const char* bytes = static_cast<const char*>(image);
  if (state.is_full) return CUDA_ERROR_OUT_OF_MEMORY;
  CUmod_st loaded;
  if (std::strncmp(bytes, "HOST", 4) == 0) {
    loaded.library = load_for_host(bytes + 4);
  } else if (std::strncmp(bytes, "\177ELF", 4) == 0) {
    std::size_t size = 0;
    std::memcpy(&size, bytes + kSectionTable, sizeof size);
    loaded.image.assign(bytes, size);
  } else if (std::strstr(bytes, "\n.target sm_") != nullptr) {
    loaded.image = bytes;
    ++state.ptx_modules;
  }
  if (loaded.library == nullptr && loaded.image.empty()) return CUDA_ERROR_INVALID_IMAGE;
  const CUresult status = make(module);
  **module = std::move(loaded);
  return status;
}
CUresult cuModuleUnload(CUmodule module) {
  cuCtxSynchronize();
  if (module->library != nullptr) dlclose(module->library);
  return destroy(module);
}
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  const std::string wanted = name;
  *function = &module->functions.emplace_back();
  if (module->library == nullptr) {
    const auto lacks = [&](const std::string& text) {
      return module->image.find(text) == std::string::npos;
    };
    return in_context(lacks(".text." + wanted + '\0') && lacks(".entry " + wanted + "("),
                      CUDA_ERROR_NOT_FOUND);
  }
  void* const run = dlsym(module->library, (wanted + "_run").c_str());
  if (run == nullptr) return CUDA_ERROR_NOT_FOUND;
  **function = {reinterpret_cast<decltype(CUfunc_st::run)>(run),
                *static_cast<int*>(dlsym(module->library, (wanted + "_parameters").c_str()))};
  return in_context();
}
CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void** arguments, void** extra) {
  ++state.kernel_launches;
  const Work launch = launch_of(
      {function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, arguments, extra});
  return enqueue(stream, !launch, launch);
}

CUresult cuGraphCreate(CUgraph* graph, unsigned flags) {
  return flags == 0 ? make(graph) : unless(true);
}
CUresult cuGraphDestroy(CUgraph graph) { return destroy(graph); }
/// It knows only chains, in which each node waits for the one before.
CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* needs,
                              std::size_t count, const CUDA_KERNEL_NODE_PARAMS* given) {
  const bool is_chained =
      graph->nodes.empty() ? count == 0 : count == 1 && needs[0] == &graph->nodes.back();
  *node = &graph->nodes.emplace_back(CUgraphNode_st{launch_of(*given)});
  return in_context(!is_chained || !(*node)->launch || given->kern != nullptr ||
                    given->ctx != nullptr);
}
CUresult cuGraphInstantiateWithFlags(CUgraphExec* ready, CUgraph graph, unsigned long long flags) {
  if (flags != 0) return unless(true);
  const CUresult status = make(ready);
  (*ready)->nodes = graph->nodes;
  return status;
}
CUresult cuGraphLaunch(CUgraphExec ready, CUstream stream) {
  ++state.graph_launches;
  return enqueue(stream, false, [nodes = ready->nodes] {
    for (const CUgraphNode_st& node : nodes) node.launch();
  });
}
CUresult cuGraphExecDestroy(CUgraphExec ready) { return destroy(ready); }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
