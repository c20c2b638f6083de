#include "bindings/arrays.h"

#include "base/dispatch.h"
#include "base/fail.h"

namespace spiketrace::python {
namespace {

/// For the struct module's codes of native numbers.
std::optional<DType> dtype_of_format(std::string_view format, std::size_t bytes) {
  if (format == "?") return DType::boolean;
  if (format == "f") return DType::float32;
  if (format == "d") return DType::float64;
  const auto is_one_of = [&](std::string_view codes) {
    return format.size() == 1 && codes.find(format) != codes.npos;
  };
  for (const auto& [whole, natural] : {std::pair{DType::int8, DType::uint8},
                                       {DType::int16, DType::uint16},
                                       {DType::int32, DType::uint32},
                                       {DType::int64, DType::uint64}}) {
    if (size_of(whole) == bytes && is_one_of("bhilq")) return whole;
    if (size_of(whole) == bytes && is_one_of("BHILQ")) return natural;
  }
  return std::nullopt;
}

}  // namespace

nb::object numpy_attribute(const char* name) { return nb::module_::import_("numpy").attr(name); }

BorrowedArray::BorrowedArray(nb::handle array, const char* name) {
  static constinit KeptObject ndarray([] { return numpy_attribute("ndarray"); });
  if (array.type().is(ndarray.get()) && borrow(array)) return;
  const nb::object plain = nb::module_::import_("spiketrace._arrays").attr("as_array")(array, name);
  ensure(borrow(plain), "as_array gives aligned, native numbers");
}

bool BorrowedArray::borrow(nb::handle array) {
  if (PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    return false;
  }
  // NumPy marks the format of an array that is unaligned or in the other byte order.
  const std::optional<DType> dtype = dtype_of_format(buffer_.format, buffer_.itemsize);
  if (!dtype) {
    PyBuffer_Release(&buffer_);
    return false;
  }
  view_ = {buffer_.buf,
           *dtype,
           {buffer_.shape, buffer_.shape + buffer_.ndim},
           {buffer_.strides, buffer_.strides + buffer_.ndim}};
  for (std::int64_t& stride : view_.strides) stride /= buffer_.itemsize;
  return true;
}

nb::object copied_or_none(const std::optional<TensorView>& view) {
  return view ? nb::cast(to_numpy(Tensor(*view))) : nb::none();
}

NamedTensors copy_named(const nb::dict& arrays) {
  NamedTensors tensors;
  for (const auto [key, array] : arrays) {
    std::string name;
    if (!nb::try_cast(nb::str(key), name))
      fail("the name {} is not valid Unicode; give a parameter's or a state's path",
           nb::repr(key).c_str());
    if (tensors.contains(name)) fail("two keys both mean '{}'; give it once", name);
    tensors[name] = Tensor(BorrowedArray(array, nb::repr(nb::cast(name)).c_str()).view());
  }
  return tensors;
}

nb::dlpack::dtype dlpack_dtype(DType dtype) {
  if (dtype == DType::boolean) return nb::dtype<bool>();
  return with_element_type(dtype, []<class T>(T) { return nb::dtype<T>(); });
}

nb::ndarray<nb::numpy> to_numpy(const Tensor& tensor) {
  auto* kept = new Tensor(tensor);
  const nb::capsule owner(kept, [](void* data) noexcept { delete static_cast<Tensor*>(data); });
  const std::vector<std::size_t> shape(tensor.dims().begin(), tensor.dims().end());
  return {kept->bytes().data(),        shape.size(), shape.data(), owner, nullptr,
          dlpack_dtype(tensor.dtype())};
}

nb::dict to_numpy(const NamedTensors& tensors) {
  nb::dict arrays;
  for (const auto& [name, tensor] : tensors) arrays[nb::cast(name)] = to_numpy(tensor);
  return arrays;
}

}  // namespace spiketrace::python
