#include <bit>

#include "backends/gpu/cuda/nvrtc.h"
#include "backends/open_device.h"
#include "base/dispatch.h"
#include "bindings/arrays.h"
#include "spiketrace/runtime/devices.h"

namespace spiketrace::python {
namespace {

using ForeignArray = nb::ndarray<nb::ro>;

// DLPack's DLDeviceType.
constexpr int kDlCuda = 2, kDlOpencl = 4;

DeviceTensor from_capsule(const nb::capsule& capsule) {
  const auto array = std::make_shared<ForeignArray>(nb::cast<ForeignArray>(capsule));
  std::optional<DType> dtype;
  for (int code = 0; code <= static_cast<int>(DType::float64); ++code) {
    if (dlpack_dtype(static_cast<DType>(code)) == array->dtype()) dtype = static_cast<DType>(code);
  }
  if (!dtype)
    fail<TypeError>(
        "an array on the GPU has a type that is not supported; give booleans, integers, float32 or "
        "float64");
  return {.device = fmt::format("{}:{}", array->device_type() == kDlCuda ? "cuda" : "opencl",
                                array->device_id()),
          .memory = reinterpret_cast<std::uint64_t>(array->data()),
          .dtype = *dtype,
          .dims = {array->shape_ptr(), array->shape_ptr() + array->ndim()},
          .strides = {array->stride_ptr(), array->stride_ptr() + array->ndim()},
          .owner = array};
}

std::pair<int, int> dlpack_device(const DeviceTensor& tensor) {
  return {tensor.device.starts_with("cuda") ? kDlCuda : kDlOpencl,
          std::stoi(tensor.device.substr(tensor.device.find(':') + 1))};
}

/// An object whose __dlpack__ gives a capsule of either version.
nb::ndarray<nb::array_api> to_producer(const DeviceTensor& tensor) {
  const nb::capsule owner(new DeviceTensor(tensor),
                          [](void* kept) noexcept { delete static_cast<DeviceTensor*>(kept); });
  const std::vector<std::size_t> shape(tensor.dims.begin(), tensor.dims.end());
  const auto [type, index] = dlpack_device(tensor);
  return {
      std::bit_cast<void*>(tensor.memory), shape.size(), shape.data(), owner, tensor.strides.data(),
      dlpack_dtype(tensor.dtype),          type,         index};
}

}  // namespace

void bind_gpu_arrays(nb::module_& module) {
  nb::class_<DeviceTensor>(module, "DeviceTensor")
      .def("__init__",
           [](DeviceTensor* self, const nb::capsule& capsule) {
             new (self) DeviceTensor(from_capsule(capsule));
           })
      .def_ro("device", &DeviceTensor::device)
      .def_ro("dims", &DeviceTensor::dims)
      .def("dlpack_device", &dlpack_device)
      .def("producer", [](const DeviceTensor& self) { return nb::cast(to_producer(self)); })
      .def("duplicate", &duplicate)
      .def("to_host", [](const DeviceTensor& self) { return to_numpy(to_host(self)); });
  module.def("add_nvrtc_folders", &gpu::add_nvrtc_folders);
}

}  // namespace spiketrace::python
