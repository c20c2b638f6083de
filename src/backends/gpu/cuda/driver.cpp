#include "backends/gpu/driver.h"

#include <array>
#include <bit>
#include <cmath>

#include "backends/gpu/cuda/memory_pool.h"
#include "backends/gpu/cuda/nvrtc.h"
#include "backends/gpu/library.h"
#include "base/fail.h"
#include "base/text.h"

namespace spiketrace::gpu {
namespace cuda {
namespace {

int device_at(int index) {
  int device = 0;
  require(api().cuDeviceGet(&device, index), "find a device");
  return device;
}

int attribute_of(int device, int attribute) {
  int value = 0;
  require(api().cuDeviceGetAttribute(&value, attribute, device), "describe a device");
  return value;
}

int driver_version() {
  int version = 0;
  require(api().cuDriverGetVersion(&version), "give its version");
  return version;
}

Nvrtc compiler_for(int device) {
  return {10 * attribute_of(device, kComputeCapabilityMajor) +
              attribute_of(device, kComputeCapabilityMinor),
          driver_version()};
}

DriverInfo info_of(int index) {
  const int device = device_at(index);
  std::array<char, 256> name{};
  std::size_t bytes = 0;
  require(api().cuDeviceGetName(name.data(), name.size() - 1, device), "describe a device");
  require(api().cuDeviceTotalMem_v2(&bytes, device), "describe a device");
  const auto memory = static_cast<std::int64_t>(bytes);
  const std::string identity = compiler_for(device).describe();
  return {.name = fmt::format("cuda:{}", index),
          .description = fmt::format("{}, {}, {}", name.data(), format_bytes(memory), identity),
          .identity = identity,
          .prelude = source_file("prelude.cu"),
          .memory_bytes = memory,
          .largest_allocation = memory,
          .largest_group = 1024,
          .most_arguments = 4096 / sizeof(std::uint64_t),
          .has_ballots = true,
          .has_graphs = driver_version() >= kFirstWithGraphs,
          .compiles_in_parallel = true};
}

std::vector<void*> pointers_to(const std::vector<std::uint64_t>& arguments) {
  std::vector<void*> pointers;
  for (const std::uint64_t& argument : arguments)
    pointers.push_back(const_cast<std::uint64_t*>(&argument));
  return pointers;
}

class CudaDriver final : public Driver {
 public:
  /// The primary context is the one that PyTorch and JAX use too. It is kept for good.
  explicit CudaDriver(int index) : compiler_(compiler_for(device_at(index))) {
    info_ = info_of(index);
    require(api().cuDevicePrimaryCtxRetain(&context_, device_at(index)), "open the device");
    const Current current(context_);
    require(api().cuStreamCreate(&compute_, kBlockingStream), "make a stream");
    require(api().cuStreamCreate(&transfer_, kBlockingStream), "make a stream");
    require(api().cuEventCreate(&uploaded_, kEventWithoutTime), "make an event");
  }
  CudaDriver(const CudaDriver&) = delete;
  CudaDriver& operator=(const CudaDriver&) = delete;
  ~CudaDriver() override {
    const Current current(context_);
    pool_.free_spares();
    for (CUmod_st* module : modules_) api().cuModuleUnload(module);
    for (CUevent_st* event : clock_) api().cuEventDestroy_v2(event);
    api().cuEventDestroy_v2(uploaded_);
    for (CUstream_st* stream : {compute_, transfer_}) api().cuStreamDestroy_v2(stream);
  }

  std::optional<Handle> allocate(std::int64_t bytes) override {
    const Current current(context_);
    return pool_.allocate(bytes);
  }

  void release(Handle memory, bool was_given_away) noexcept override {
    const Current current(context_);
    // As cuMemFree would: whoever took it through DLPack may still be reading it, on any stream.
    if (was_given_away) api().cuCtxSynchronize();
    pool_.release(memory);
  }

  std::byte* pin(std::int64_t bytes) override {
    const Current current(context_);
    void* memory = nullptr;
    require(api().cuMemHostAlloc(&memory, bytes, 0), "pin memory");
    return static_cast<std::byte*>(memory);
  }

  void unpin(std::byte* memory) noexcept override {
    const Current current(context_);
    api().cuMemFreeHost(memory);
  }

  void fill(Handle memory, std::int64_t bytes, std::uint8_t value) override {
    const Current current(context_);
    require(api().cuMemsetD8Async(memory, value, bytes, compute_), "clear memory");
  }

  void copy(Handle from, Handle to, std::int64_t bytes) override {
    const Current current(context_);
    require(api().cuMemcpyDtoDAsync_v2(to, from, bytes, compute_), "copy on the device");
  }

  void upload(Stream stream, Handle memory, std::span<const std::byte> bytes) override {
    const Current current(context_);
    CUstream_st* const chosen = stream == Stream::compute ? compute_ : transfer_;
    require(api().cuMemcpyHtoDAsync_v2(memory, bytes.data(), bytes.size(), chosen),
            "copy to the device");
    if (stream == Stream::compute) return;
    require(api().cuEventRecord(uploaded_, transfer_), "record an event");
    require(api().cuStreamWaitEvent(compute_, uploaded_, 0), "order its streams");
  }

  void download(Handle memory, std::int64_t offset, std::span<std::byte> bytes) override {
    const Current current(context_);
    require(api().cuMemcpyDtoHAsync_v2(bytes.data(), memory + offset, bytes.size(), compute_),
            "copy from the device");
  }

  void launch(std::span<const KernelLaunch> launches) override {
    timed([&] {
      for (const auto& [kernel, groups, lanes, arguments] : launches) {
        require(api().cuLaunchKernel(std::bit_cast<CUfunc_st*>(kernel), groups, 1, 1, lanes, 1, 1,
                                     0, compute_, pointers_to(arguments).data(), nullptr),
                "launch a kernel");
      }
    });
  }

  std::int64_t wait() override {
    const Current current(context_);
    require(api().cuStreamSynchronize(compute_), "finish its work");
    double total = 0;
    for (; recorded_ > 0; recorded_ -= 2) {
      float milliseconds = 0;
      require(api().cuEventElapsedTime(&milliseconds, clock_[recorded_ - 2], clock_[recorded_ - 1]),
              "time its kernels");
      total += milliseconds;
    }
    return std::llround(1e6 * total);
  }

  /// It is built node by node, since capturing a stream would forbid other threads to synchronise.
  Handle record(std::span<const KernelLaunch> launches) override {
    const Current current(context_);
    const GraphApi& graphs = graph_api();
    CUgraph_st* graph = nullptr;
    require(graphs.cuGraphCreate(&graph, 0), "make a graph");
    const std::unique_ptr<CUgraph_st, int (*)(CUgraph_st*)> owner(graph, graphs.cuGraphDestroy);
    CUgraphNode_st* latest = nullptr;
    for (const auto& [kernel, groups, lanes, arguments] : launches) {
      std::vector<void*> pointers = pointers_to(arguments);
      const KernelNode node{.function = std::bit_cast<CUfunc_st*>(kernel),
                            .grid = {static_cast<unsigned>(groups), 1, 1},
                            .block = {static_cast<unsigned>(lanes), 1, 1},
                            .arguments = pointers.data()};
      CUgraphNode_st* const before = latest;
      require(graphs.cuGraphAddKernelNode_v2(
                  &latest, graph, before != nullptr ? &before : nullptr, before != nullptr ? 1 : 0,
                  reinterpret_cast<const CUDA_KERNEL_NODE_PARAMS_v2_st*>(&node)),
              "make a graph");
    }
    CUgraphExec_st* ready = nullptr;
    require(graphs.cuGraphInstantiateWithFlags(&ready, graph, 0), "make a graph");
    return std::bit_cast<Handle>(ready);
  }

  void replay(Handle graph) override {
    timed([&] {
      require(graph_api().cuGraphLaunch(std::bit_cast<CUgraphExec_st*>(graph), compute_),
              "launch a graph");
    });
  }

  void forget(Handle graph) noexcept override {
    const Current current(context_);
    graph_api().cuGraphExecDestroy(std::bit_cast<CUgraphExec_st*>(graph));
  }

  std::string compile(const std::string& source, Optimization optimization) override {
    return compiler_.compile(source, optimization);
  }

  std::optional<Handle> load(const std::string& binary) override {
    const Current current(context_);
    CUmod_st* module = nullptr;
    const int status = api().cuModuleLoadData(&module, binary.data());
    if (std::ranges::count(kForeignImage, status) > 0) return std::nullopt;
    require(status, "load its kernels");
    return std::bit_cast<Handle>(modules_.emplace_back(module));
  }

  LoadedKernel find(Handle module, const std::string& name) override {
    const Current current(context_);
    CUfunc_st* function = nullptr;
    require(api().cuModuleGetFunction(&function, std::bit_cast<CUmod_st*>(module), name.c_str()),
            "find a kernel");
    // Its launch bounds have made the compiler leave room for its own group.
    return {std::bit_cast<Handle>(function), info_.largest_group};
  }

 private:
  /// Between two events of its own, so that the time between launches is not counted.
  void timed(const auto& issue) {
    const Current current(context_);
    while (clock_.size() < recorded_ + 2) {
      CUevent_st* event = nullptr;
      require(api().cuEventCreate(&event, 0), "make an event");
      clock_.push_back(event);
    }
    require(api().cuEventRecord(clock_[recorded_], compute_), "record an event");
    issue();
    require(api().cuEventRecord(clock_[recorded_ + 1], compute_), "record an event");
    recorded_ += 2;
  }

  Nvrtc compiler_;
  CUctx_st* context_ = nullptr;
  CUstream_st* compute_ = nullptr;
  CUstream_st* transfer_ = nullptr;
  CUevent_st* uploaded_ = nullptr;
  MemoryPool pool_;
  std::vector<CUmod_st*> modules_;
  std::vector<CUevent_st*> clock_;
  std::size_t recorded_ = 0;
};

}  // namespace
}  // namespace cuda

std::vector<DriverInfo> list_cuda() {
  int count = 0;
  int status = cuda::api().cuInit(0);
  if (status == 0) status = cuda::api().cuDeviceGetCount(&count);
  if (count == 0) {
    fail("NVIDIA's driver finds no GPU ({}); see what nvidia-smi says, and CUDA_VISIBLE_DEVICES",
         cuda::describe(status));
  }
  std::vector<DriverInfo> devices;
  for (int index = 0; index < count; ++index) devices.push_back(cuda::info_of(index));
  return devices;
}

std::shared_ptr<Driver> open_cuda(int index) { return std::make_shared<cuda::CudaDriver>(index); }

}  // namespace spiketrace::gpu
