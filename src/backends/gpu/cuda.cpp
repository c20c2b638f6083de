#include <array>
#include <cmath>
#include <map>

#include "backends/gpu/cuda_api.h"
#include "backends/gpu/driver.h"
#include "backends/gpu/nvrtc.h"
#include "backends/gpu/sources.h"
#include "base/fail.h"
#include "base/platform.h"
#include "base/shared_library.h"
#include "base/text.h"

namespace spiketrace::gpu {
namespace cuda {
namespace {

struct Api {
  SharedLibrary library{{library_file("cuda", "1")},
                        "install NVIDIA's driver, or choose the device cpu or opencl"};
  SPIKETRACE_CUDA_CALLS(SPIKETRACE_FIND_CALL)
};

const Api& api() {
  static const Api kCalls;
  return kCalls;
}

std::string describe(int status) {
  const char* text = nullptr;
  return api().cuGetErrorString(status, &text) == 0 ? text : fmt::format("status {}", status);
}

void require(int status, const char* action) {
  if (status != 0) fail<Error>("CUDA could not {}: {}", action, describe(status));
}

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

int device_at(int index) {
  int device = 0;
  require(api().cuDeviceGet(&device, index), "find a device");
  return device;
}

std::string architecture_of(int device) {
  int major = 0, minor = 0;
  require(api().cuDeviceGetAttribute(&major, kComputeCapabilityMajor, device), "describe a device");
  require(api().cuDeviceGetAttribute(&minor, kComputeCapabilityMinor, device), "describe a device");
  return fmt::format("sm_{}{}", major, minor);
}

DriverInfo info_of(int index) {
  const int device = device_at(index);
  std::array<char, 256> name{};
  std::size_t bytes = 0;
  require(api().cuDeviceGetName(name.data(), name.size() - 1, device), "describe a device");
  require(api().cuDeviceTotalMem_v2(&bytes, device), "describe a device");
  const auto memory = static_cast<std::int64_t>(bytes);
  const std::string identity =
      fmt::format("{}, NVRTC {}", architecture_of(device), nvrtc_version());
  return {.name = fmt::format("cuda:{}", index),
          .description = fmt::format("{}, {}, {}", name.data(), format_bytes(memory), identity),
          .identity = identity,
          .prelude = kCudaPrelude,
          .memory_bytes = memory,
          .largest_allocation = memory,
          .largest_group = 1024,
          .most_arguments = 4096 / sizeof(std::uint64_t)};
}

class CudaDriver final : public Driver {
 public:
  /// The primary context is the one that PyTorch and JAX use too. It is kept for good.
  explicit CudaDriver(int index) : architecture_(architecture_of(device_at(index))) {
    info_ = info_of(index);
    require(api().cuDevicePrimaryCtxRetain(&context_, device_at(index)), "open the device");
    const Current current(context_);
    for (CUstream_st*& stream : streams_)
      require(api().cuStreamCreate(&stream, kBlockingStream), "make a stream");
  }
  CudaDriver(const CudaDriver&) = delete;
  CudaDriver& operator=(const CudaDriver&) = delete;
  ~CudaDriver() override {
    const Current current(context_);
    for (CUevent_st* event : events_) api().cuEventDestroy_v2(event);
    for (CUstream_st* stream : streams_) api().cuStreamDestroy_v2(stream);
  }

  std::optional<Handle> allocate(std::int64_t bytes) override {
    const Current current(context_);
    Address memory = 0;
    const int status = api().cuMemAlloc_v2(&memory, bytes);
    if (status == kOutOfMemory) return std::nullopt;
    require(status, "allocate memory");
    return memory;
  }

  void release(Handle memory) noexcept override {
    const Current current(context_);
    api().cuMemFree_v2(memory);
  }

  void fill(Handle memory, std::int64_t bytes, std::uint8_t value) override {
    const Current current(context_);
    require(api().cuMemsetD8Async(memory, value, bytes, untimed(Stream::compute)), "clear memory");
  }

  void upload(Stream stream, Handle memory, std::span<const std::byte> bytes) override {
    const Current current(context_);
    require(api().cuMemcpyHtoDAsync_v2(memory, bytes.data(), bytes.size(), untimed(stream)),
            "copy to the device");
  }

  void download(Handle memory, std::int64_t offset, std::span<std::byte> bytes) override {
    const Current current(context_);
    require(api().cuMemcpyDtoHAsync_v2(bytes.data(), memory + offset, bytes.size(),
                                       untimed(Stream::compute)),
            "copy from the device");
  }

  std::int64_t wait(Stream stream) override {
    const Current current(context_);
    require(api().cuStreamSynchronize(untimed(stream)), "finish its work");
    double total = 0;
    for (; stream == Stream::compute && recorded_ > 0; recorded_ -= 2) {
      float milliseconds = 0;
      require(
          api().cuEventElapsedTime(&milliseconds, events_[recorded_ - 2], events_[recorded_ - 1]),
          "time its kernels");
      total += milliseconds;
    }
    return std::llround(1e6 * total);
  }

  std::string compile(const std::string& source) override {
    return compile_cuda(source, architecture_);
  }

  std::unique_ptr<Kernels> load(const std::string& binary) override {
    const Current current(context_);
    CUmod_st* module = nullptr;
    if (api().cuModuleLoadData(&module, binary.data()) != 0) return nullptr;
    return std::make_unique<Module>(*this, module);
  }

 private:
  class Module final : public Kernels {
   public:
    Module(CudaDriver& driver, CUmod_st* module) : driver_(driver), module_(module) {}
    Module(const Module&) = delete;
    Module& operator=(const Module&) = delete;
    ~Module() override {
      const Current current(driver_.context_);
      api().cuModuleUnload(module_);
    }

    void launch(const std::string& name, std::int64_t groups, std::int64_t lanes,
                std::span<const std::uint64_t> arguments) override {
      const Current current(driver_.context_);
      CUfunc_st*& function = functions_[name];
      if (function == nullptr)
        require(api().cuModuleGetFunction(&function, module_, name.c_str()), "find a kernel");
      pointers_.clear();
      for (const std::uint64_t& argument : arguments)
        pointers_.push_back(const_cast<std::uint64_t*>(&argument));
      require(api().cuLaunchKernel(function, groups, 1, 1, lanes, 1, 1, 0, driver_.timed(),
                                   pointers_.data(), nullptr),
              "launch a kernel");
    }

   private:
    CudaDriver& driver_;
    CUmod_st* module_;
    std::map<std::string, CUfunc_st*> functions_;
    std::vector<void*> pointers_;
  };

  /// Kernels in a row share one pair of events, since each costs about as much as a launch.
  CUstream_st* timed() {
    if (recorded_ % 2 == 0) record();
    return streams_[0];
  }

  CUstream_st* untimed(Stream stream) {
    if (stream == Stream::compute && recorded_ % 2 == 1) record();
    return streams_[static_cast<int>(stream)];
  }

  void record() {
    if (recorded_ == events_.size()) {
      CUevent_st* event = nullptr;
      require(api().cuEventCreate(&event, 0), "make an event");
      events_.push_back(event);
    }
    require(api().cuEventRecord(events_[recorded_], streams_[0]), "record an event");
    ++recorded_;
  }

  std::string architecture_;
  CUctx_st* context_ = nullptr;
  std::array<CUstream_st*, 2> streams_{};
  std::vector<CUevent_st*> events_;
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
