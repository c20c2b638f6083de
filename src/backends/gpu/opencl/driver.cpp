#include <array>
#include <bit>
#include <map>

#include "backends/gpu/library.h"
#include "backends/gpu/opencl/api.h"
#include "base/fail.h"

namespace spiketrace::gpu {
namespace opencl {
namespace {

template <class Pointer>
using Owned = std::unique_ptr<std::remove_pointer_t<Pointer>, cl_int (*)(Pointer)>;

cl_mem buffer_of(Handle memory) { return std::bit_cast<cl_mem>(memory); }

class OpenclDriver final : public Driver {
 public:
  explicit OpenclDriver(const FoundDevice& found)
      : device_(found.id), context_(context_of(device_)), queues_{make_queue(), make_queue()} {
    info_ = found.info;
    info_.prelude = source_file("prelude.cl");
  }

  std::optional<Handle> allocate(std::int64_t bytes) override {
    cl_int status = CL_SUCCESS;
    cl_mem memory = api().clCreateBuffer(context_, CL_MEM_READ_WRITE, bytes, nullptr, &status);
    if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY)
      return std::nullopt;
    require(status, "allocate memory");
    return std::bit_cast<Handle>(memory);
  }

  void release(Handle memory, bool /*was_given_away*/) noexcept override {
    api().clReleaseMemObject(buffer_of(memory));
  }

  /// OpenCL has no call for this, but drivers pin a buffer that is mapped so.
  std::byte* pin(std::int64_t bytes) override {
    cl_int status = CL_SUCCESS;
    Owned<cl_mem> buffer(api().clCreateBuffer(context_, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                                              bytes, nullptr, &status),
                         api().clReleaseMemObject);
    require(status, "pin memory");
    void* const memory = api().clEnqueueMapBuffer(queue(Stream::transfer), buffer.get(), CL_TRUE,
                                                  CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, nullptr,
                                                  nullptr, &status);
    require(status, "pin memory");
    pinned_.emplace(memory, std::move(buffer));
    return static_cast<std::byte*>(memory);
  }

  void unpin(std::byte* memory) noexcept override {
    const auto pinned = pinned_.extract(memory);
    api().clEnqueueUnmapMemObject(queue(Stream::transfer), pinned.mapped().get(), memory, 0,
                                  nullptr, nullptr);
    api().clFinish(queue(Stream::transfer));
  }

  void fill(Handle memory, std::int64_t bytes, std::uint8_t value) override {
    require(api().clEnqueueFillBuffer(queue(), buffer_of(memory), &value, 1, 0, bytes, 0, nullptr,
                                      nullptr),
            "clear memory");
  }

  void copy(Handle from, Handle to, std::int64_t bytes) override {
    require(api().clEnqueueCopyBuffer(queue(), buffer_of(from), buffer_of(to), 0, 0, bytes, 0,
                                      nullptr, nullptr),
            "copy on the device");
  }

  void upload(Stream stream, Handle memory, std::span<const std::byte> bytes) override {
    // Otherwise the kernels that this is to overlap might not have begun.
    if (stream == Stream::transfer) require(api().clFlush(queue()), "start its work");
    cl_event uploaded = nullptr;
    require(api().clEnqueueWriteBuffer(queue(stream), buffer_of(memory), CL_FALSE, 0, bytes.size(),
                                       bytes.data(), 0, nullptr, &uploaded),
            "copy to the device");
    const Owned<cl_event> owner(uploaded, api().clReleaseEvent);
    if (stream == Stream::compute) return;
    require(api().clFlush(queue(stream)), "start its work");
    require(api().clEnqueueBarrierWithWaitList(queue(), 1, &uploaded, nullptr), "order its queues");
  }

  void download(Handle memory, std::int64_t offset, std::span<std::byte> bytes) override {
    require(api().clEnqueueReadBuffer(queue(), buffer_of(memory), CL_FALSE, offset, bytes.size(),
                                      bytes.data(), 0, nullptr, nullptr),
            "copy from the device");
  }

  void launch(std::span<const KernelLaunch> launches) override {
    for (const auto& [handle, groups, lanes, arguments] : launches) {
      auto* const kernel = std::bit_cast<cl_kernel>(handle);
      for (cl_uint k = 0; k < arguments.size(); ++k)
        require(api().clSetKernelArg(kernel, k, sizeof(std::uint64_t), &arguments[k]),
                "pass an argument");
      const std::size_t local = lanes;
      const std::size_t global = groups * lanes;
      cl_event event = nullptr;
      require(api().clEnqueueNDRangeKernel(queue(), kernel, 1, nullptr, &global, &local, 0, nullptr,
                                           &event),
              "launch a kernel");
      events_.emplace_back(event, api().clReleaseEvent);
    }
  }

  std::int64_t wait() override {
    require(api().clFinish(queue()), "finish its work");
    std::int64_t total = 0;
    for (; !events_.empty(); events_.pop_back())
      total += time_of(CL_PROFILING_COMMAND_END) - time_of(CL_PROFILING_COMMAND_START);
    return total;
  }

  Handle record(std::span<const KernelLaunch> /*launches*/) override { bug(kNoGraphs); }
  void replay(Handle /*graph*/) override { bug(kNoGraphs); }
  void forget(Handle /*graph*/) noexcept override {}

  std::string compile(const std::string& source, Optimization optimization) override {
    const char* text = source.c_str();
    cl_int status = CL_SUCCESS;
    const Owned<cl_program> program(
        api().clCreateProgramWithSource(context_, 1, &text, nullptr, &status),
        api().clReleaseProgram);
    require(status, "read a kernel");
    if (!build(program.get(), optimization)) {
      fail<Error>("{} cannot compile a kernel; a newer driver may. It says:\n{}", info_.name,
                  read_text(api().clGetProgramBuildInfo, program.get(), device_,
                            cl_program_build_info{CL_PROGRAM_BUILD_LOG}));
    }
    std::size_t size = 0;
    require(
        api().clGetProgramInfo(program.get(), CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr),
        "give a binary");
    std::string binary(size, '\0');
    char* data = binary.data();
    require(api().clGetProgramInfo(program.get(), CL_PROGRAM_BINARIES, sizeof data,
                                   static_cast<void*>(&data), nullptr),
            "give a binary");
    return binary;
  }

  std::optional<Handle> load(const std::string& binary) override {
    const std::size_t size = binary.size();
    const auto* data = reinterpret_cast<const unsigned char*>(binary.data());
    Owned<cl_program> program(
        api().clCreateProgramWithBinary(context_, 1, &device_, &size, &data, nullptr, nullptr),
        api().clReleaseProgram);
    if (!program || !build(program.get(), Optimization::full)) return std::nullopt;
    return std::bit_cast<Handle>(programs_.emplace_back(std::move(program)).get());
  }

  LoadedKernel find(Handle module, const std::string& name) override {
    cl_int status = CL_SUCCESS;
    cl_kernel kernel =
        api().clCreateKernel(std::bit_cast<cl_program>(module), name.c_str(), &status);
    require(status, "find a kernel");
    kernels_.emplace_back(kernel, api().clReleaseKernel);
    std::size_t largest = 0;
    require(api().clGetKernelWorkGroupInfo(kernel, device_, CL_KERNEL_WORK_GROUP_SIZE,
                                           sizeof largest, &largest, nullptr),
            "describe a kernel");
    return {std::bit_cast<Handle>(kernel), static_cast<std::int64_t>(largest)};
  }

 private:
  static constexpr const char* kNoGraphs = "OpenCL is given no graphs";

  Owned<cl_command_queue> make_queue() const {
    cl_int status = CL_SUCCESS;
    cl_command_queue made =
        api().clCreateCommandQueue(context_, device_, CL_QUEUE_PROFILING_ENABLE, &status);
    require(status, "make a queue");
    return {made, api().clReleaseCommandQueue};
  }

  cl_command_queue queue(Stream stream = Stream::compute) const {
    return queues_[static_cast<int>(stream)].get();
  }

  bool build(cl_program program, Optimization optimization) const {
    std::string options = "-w -cl-std=CL1.2";
    if (info_.rounds_exactly) options += " -cl-fp32-correctly-rounded-divide-sqrt";
    if (optimization == Optimization::none) options += " -cl-opt-disable";
    return api().clBuildProgram(program, 1, &device_, options.c_str(), nullptr, nullptr) ==
           CL_SUCCESS;
  }

  std::int64_t time_of(cl_profiling_info moment) const {
    cl_ulong nanoseconds = 0;
    require(api().clGetEventProfilingInfo(events_.back().get(), moment, sizeof nanoseconds,
                                          &nanoseconds, nullptr),
            "time its kernels");
    return static_cast<std::int64_t>(nanoseconds);
  }

  cl_device_id device_;
  cl_context context_;
  std::array<Owned<cl_command_queue>, 2> queues_;
  std::vector<Owned<cl_event>> events_;
  std::vector<Owned<cl_program>> programs_;
  std::vector<Owned<cl_kernel>> kernels_;
  std::map<void*, Owned<cl_mem>> pinned_;
};

}  // namespace
}  // namespace opencl

std::vector<DriverInfo> list_opencl() {
  std::vector<DriverInfo> found;
  for (const opencl::FoundDevice& device : opencl::devices()) found.push_back(device.info);
  return found;
}

std::shared_ptr<Driver> open_opencl(int index) {
  return std::make_shared<opencl::OpenclDriver>(opencl::devices().at(index));
}

}  // namespace spiketrace::gpu
