#include "spiketrace/runtime/devices.h"

#include <algorithm>
#include <array>

#include "backends/cpu/device.h"
#include "backends/gpu/device.h"
#include "backends/gpu/fork_safe_driver.h"
#include "backends/open_device.h"
#include "base/fail.h"
#include "base/fork.h"
#include "base/platform.h"
#include "base/text.h"

namespace spiketrace {
namespace {

struct GpuKind {
  std::vector<gpu::DriverInfo> list() const {
    ForkGuard::Use use(guard);
    std::vector<gpu::DriverInfo> found = find();
    use.keep();
    return found;
  }

  const char* name;
  std::vector<gpu::DriverInfo> (*find)();
  std::shared_ptr<gpu::Driver> (*open)(int index);
  mutable ForkGuard guard{gpu::kDriverIsLoaded};
};

constinit const std::array kGpuKinds{GpuKind{"cuda", gpu::list_cuda, gpu::open_cuda},
                                     GpuKind{"opencl", gpu::list_opencl, gpu::open_opencl}};

std::shared_ptr<gpu::Driver> open_driver(const GpuKind& kind, const std::string& name) {
  std::vector<std::string> names;
  try {
    for (const gpu::DriverInfo& info : kind.list()) names.push_back(info.name);
  } catch (const Error& error) {
    fail("the device {} is missing: {}", name, error.what());
  }
  const auto found = name == kind.name ? names.begin() : std::ranges::find(names, name);
  if (found == names.end()) fail("there is no device '{}'; {}", name, suggest(name, names));
  return gpu::make_fork_safe(kind.open(static_cast<int>(found - names.begin())));
}

std::unique_ptr<Device> open_device_of(const DeviceTensor& tensor) {
  std::unique_ptr<Device> device = open_device({tensor.device});
  if (device->exchange() == nullptr || tensor.dims.size() != tensor.strides.size())
    fail("a DeviceTensor is on '{}' with strides {}; give a GPU's name, and a stride for each axis",
         tensor.device, to_string(tensor.strides));
  return device;
}

}  // namespace

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices{
      {"cpu", fmt::format("{} cores, {}", available_cores(), cpu::describe_kernels())}};
  for (const GpuKind& kind : kGpuKinds) {
    try {
      for (const gpu::DriverInfo& info : kind.list())
        devices.push_back({info.name, info.description});
    } catch (const Error& error) {
      devices.push_back({kind.name, error.what(), false});
    }
  }
  return devices;
}

std::unique_ptr<Device> open_device(const DeviceOptions& options) {
  if (options.name == "cpu") return cpu::open_device(options.threads);
  for (const GpuKind& kind : kGpuKinds) {
    if (options.name.substr(0, options.name.find(':')) != kind.name) continue;
    return gpu::open_device(open_driver(kind, options.name), options.threads,
                            options.require_device);
  }
  fail("there is no device '{}'; {}", options.name,
       suggest(options.name, {"cpu", "cuda", "opencl"}));
}

Tensor to_host(const DeviceTensor& tensor) {
  return open_device_of(tensor)->exchange()->download(tensor);
}

DeviceTensor duplicate(const DeviceTensor& tensor) {
  return open_device_of(tensor)->exchange()->duplicate(tensor);
}

}  // namespace spiketrace
