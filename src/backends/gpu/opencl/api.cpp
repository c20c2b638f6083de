#include "backends/gpu/opencl/api.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>

#include "base/fail.h"
#include "base/text.h"

namespace spiketrace::gpu::opencl {
namespace {

template <class T>
T property(cl_device_id device, cl_device_info name) {
  T value{};
  require(api().clGetDeviceInfo(device, name, sizeof value, &value, nullptr), "describe a device");
  return value;
}

std::string text_of(cl_device_id device, cl_device_info name) {
  return read_text(api().clGetDeviceInfo, device, name);
}

/// Calls one of the clGet...IDs, which fail where there is nothing to list.
template <class Id, class Call, class... Leading>
std::vector<Id> listed(Call call, Leading... leading) {
  cl_uint count = 0;
  if (call(leading..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Id> ids(count);
  require(call(leading..., count, ids.data(), nullptr), "list its devices");
  return ids;
}

DriverInfo info_of(cl_device_id device, std::size_t index) {
  // Drivers often allow a given kernel less than they allow the device, which would cost a second
  // compilation.
  constexpr std::size_t kSafeGroup = 256;
  // As on CUDA. NVIDIA's OpenCL claims room for thousands.
  constexpr std::size_t kMostArguments = 512;
  const auto memory =
      static_cast<std::int64_t>(property<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE));
  const std::string name = text_of(device, CL_DEVICE_NAME),
                    version = text_of(device, CL_DRIVER_VERSION);
  return {
      .name = fmt::format("opencl:{}", index),
      .description = fmt::format("{}, {}, driver {}", name, format_bytes(memory), version),
      .identity = fmt::format("{}, {}, {}", name, text_of(device, CL_DEVICE_VERSION), version),
      .memory_bytes = memory,
      .largest_allocation =
          static_cast<std::int64_t>(property<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE)),
      .largest_group = static_cast<std::int64_t>(
          std::min(kSafeGroup, property<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE))),
      .most_arguments = static_cast<std::int64_t>(
          std::min(kMostArguments,
                   property<std::size_t>(device, CL_DEVICE_MAX_PARAMETER_SIZE) / sizeof(Handle))),
      .has_float64 = text_of(device, CL_DEVICE_EXTENSIONS).find("cl_khr_fp64") != std::string::npos,
      .rounds_exactly = (property<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG) &
                         CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0};
}

std::vector<FoundDevice> find_devices() {
  std::vector<cl_device_id> ids;
  for (cl_platform_id platform : listed<cl_platform_id>(api().clGetPlatformIDs)) {
    for (cl_device_id id :
         listed<cl_device_id>(api().clGetDeviceIDs, platform, cl_device_type{CL_DEVICE_TYPE_ALL})) {
      if (text_of(id, CL_DEVICE_EXTENSIONS).find("cl_khr_int64_base_atomics") != std::string::npos)
        ids.push_back(id);
    }
  }
  if (ids.empty()) {
    fail(
        "OpenCL finds no device with 64-bit atomics; install your GPU's OpenCL driver, or "
        "pocl-opencl-icd to run on the CPU");
  }
  std::ranges::stable_partition(ids, [](cl_device_id id) {
    return (property<cl_device_type>(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
  });
  std::vector<FoundDevice> found;
  for (cl_device_id id : ids) found.push_back({id, info_of(id, found.size())});
  return found;
}

}  // namespace

const Api& api() {
  // With AVX-512, PoCL 3.1 gives wrong results when it vectorises a group that has idle lanes. It
  // would also compile each kernel again at its first launch, for a size that it already knew.
  [[maybe_unused]] static const int kStatus = ::setenv("POCL_WORK_GROUP_METHOD", "loops", 0) +
                                              ::setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
  static const Api kCalls;
  return kCalls;
}

void require(cl_int status, const char* action) {
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES) {
    fail(
        "OpenCL ran out of resources as it tried to {}; use a smaller batch or block, or fewer "
        "threads",
        action);
  }
  if (status != CL_SUCCESS) fail<Error>("OpenCL could not {}: status {}", action, status);
}

const std::vector<FoundDevice>& devices() {
  static const std::vector<FoundDevice> kDevices = find_devices();
  return kDevices;
}

cl_context context_of(cl_device_id device) {
  static std::mutex mutex;
  static std::map<cl_device_id, cl_context> contexts;
  const std::scoped_lock lock(mutex);
  cl_context& context = contexts[device];
  cl_int status = CL_SUCCESS;
  if (context == nullptr)
    context = api().clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
  require(status, "open the device");
  return context;
}

}  // namespace spiketrace::gpu::opencl
