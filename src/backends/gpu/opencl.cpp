#include <array>
#include <bit>
#include <map>

#include "backends/gpu/opencl_api.h"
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
  }

  std::optional<Handle> allocate(std::int64_t bytes) override {
    cl_int status = CL_SUCCESS;
    cl_mem memory = api().clCreateBuffer(context_, CL_MEM_READ_WRITE, bytes, nullptr, &status);
    if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY)
      return std::nullopt;
    require(status, "allocate memory");
    return std::bit_cast<Handle>(memory);
  }

  void release(Handle memory) noexcept override { api().clReleaseMemObject(buffer_of(memory)); }

  void fill(Handle memory, std::int64_t bytes, std::uint8_t value) override {
    require(api().clEnqueueFillBuffer(queue(), buffer_of(memory), &value, 1, 0, bytes, 0, nullptr,
                                      nullptr),
            "clear memory");
  }

  void upload(Stream stream, Handle memory, std::span<const std::byte> bytes) override {
    // Otherwise the kernels that this is to overlap might not have begun.
    if (stream == Stream::transfer) require(api().clFlush(queue()), "start its work");
    require(api().clEnqueueWriteBuffer(queue(stream), buffer_of(memory), CL_FALSE, 0, bytes.size(),
                                       bytes.data(), 0, nullptr, nullptr),
            "copy to the device");
  }

  void download(Handle memory, std::int64_t offset, std::span<std::byte> bytes) override {
    require(api().clEnqueueReadBuffer(queue(), buffer_of(memory), CL_FALSE, offset, bytes.size(),
                                      bytes.data(), 0, nullptr, nullptr),
            "copy from the device");
  }

  std::int64_t wait(Stream stream) override {
    require(api().clFinish(queue(stream)), "finish its work");
    std::int64_t total = 0;
    for (; stream == Stream::compute && !events_.empty(); events_.pop_back())
      total += time_of(CL_PROFILING_COMMAND_END) - time_of(CL_PROFILING_COMMAND_START);
    return total;
  }

  std::string compile(const std::string& source) override {
    const char* text = source.c_str();
    cl_int status = CL_SUCCESS;
    const Owned<cl_program> program(
        api().clCreateProgramWithSource(context_, 1, &text, nullptr, &status),
        api().clReleaseProgram);
    require(status, "read a kernel");
    if (!build(program.get())) {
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

  std::unique_ptr<Kernels> load(const std::string& binary) override {
    const std::size_t size = binary.size();
    const auto* data = reinterpret_cast<const unsigned char*>(binary.data());
    Owned<cl_program> program(
        api().clCreateProgramWithBinary(context_, 1, &device_, &size, &data, nullptr, nullptr),
        api().clReleaseProgram);
    if (!program || !build(program.get())) return nullptr;
    return std::make_unique<Module>(*this, std::move(program));
  }

 private:
  class Module final : public Kernels {
   public:
    Module(OpenclDriver& driver, Owned<cl_program> program)
        : driver_(driver), program_(std::move(program)) {}

    void launch(const std::string& name, std::int64_t groups, std::int64_t lanes,
                std::span<const std::uint64_t> arguments) override {
      cl_kernel kernel = find(name);
      for (cl_uint k = 0; k < arguments.size(); ++k)
        require(api().clSetKernelArg(kernel, k, sizeof(std::uint64_t), &arguments[k]),
                "pass an argument");
      const std::size_t local = lanes, global = groups * lanes;
      cl_event event = nullptr;
      require(api().clEnqueueNDRangeKernel(driver_.queue(), kernel, 1, nullptr, &global, &local, 0,
                                           nullptr, &event),
              "launch a kernel");
      driver_.events_.emplace_back(event, api().clReleaseEvent);
    }

   private:
    cl_kernel find(const std::string& name) {
      if (!kernels_.contains(name)) {
        cl_int status = CL_SUCCESS;
        cl_kernel kernel = api().clCreateKernel(program_.get(), name.c_str(), &status);
        require(status, "find a kernel");
        kernels_.try_emplace(name, kernel, api().clReleaseKernel);
      }
      return kernels_.at(name).get();
    }

    OpenclDriver& driver_;
    Owned<cl_program> program_;
    std::map<std::string, Owned<cl_kernel>> kernels_;
  };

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

  bool build(cl_program program) const {
    const char* options = info_.rounds_exactly
                              ? "-w -cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt"
                              : "-w -cl-std=CL1.2";
    return api().clBuildProgram(program, 1, &device_, options, nullptr, nullptr) == CL_SUCCESS;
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
