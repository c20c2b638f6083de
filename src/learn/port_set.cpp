#include "learn/port_set.h"

#include <atomic>
#include <cstring>
#include <utility>

#include "base/dispatch.h"
#include "events/kernels/kernels.h"

namespace spiketrace {
namespace {

std::uint64_t new_identity() {
  static std::atomic<std::uint64_t> issued = 0;
  return ++issued;
}

}  // namespace

PortSet::PortSet(Device& device, DType dtype)
    : device_(&device), dtype_(dtype), identity_(new_identity()) {}

std::unique_ptr<Array>& PortSet::find(const PortName& name) const {
  name.place_ = &arrays_.at(name.text());
  name.set_ = identity_;
  return *name.place_;
}

void PortSet::erase(std::string_view prefix) {
  std::erase_if(arrays_, [&](const auto& entry) { return entry.first.starts_with(prefix); });
  identity_ = new_identity();
}

Array& PortSet::obtain(const PortName& name, const RowFormat& format, std::int64_t samples,
                       std::int64_t steps) {
  std::unique_ptr<Array>& array = make_place(name);
  if (array && array->shape().format == format && array->shape().samples >= samples &&
      array->shape().steps >= steps) {
    return *array;
  }
  array.reset();
  try {
    array = device_->allocate({dtype_, format, samples, steps});
  } catch (...) {
    arrays_.erase(name.text());
    identity_ = new_identity();
    throw;
  }
  return *array;
}

void PortSet::upload(const std::string& name, const TensorView& values, std::int64_t samples) {
  const Tensor converted(values, dtype_);
  const std::size_t row = converted.bytes().size() / samples;
  obtain_reals(name, converted.size() / samples, samples).write([&](const HostRows& rows) {
    for (std::int64_t b = 0; b < samples; ++b)
      std::memcpy(rows.row<std::byte>(b), &converted.bytes()[b * row], row);
  });
}

void PortSet::upload_bits(const std::string& name, const TensorView& values, std::int64_t samples) {
  const Tensor spikes(values, DType::boolean);
  const std::int64_t width = spikes.size() / samples;
  const auto* const bytes = reinterpret_cast<const std::uint8_t*>(spikes.bytes().data());
  obtain(name, {RowFormat::Kind::bits, width, width}, samples).write([&](const HostRows& rows) {
    for (std::int64_t b = 0; b < samples; ++b)
      bit_kernels().pack(bytes + b * width, width, rows.row<Word>(b));
  });
}

void PortSet::set_number(const PortName& name, double value) {
  obtain_reals(name, 1).write([&](const HostRows& rows) {
    with_real_type(dtype_, [&]<class T>(T) { *rows.row<T>() = static_cast<T>(value); });
  });
}

Tensor PortSet::download(const std::string& name, const Dims& dims, std::int64_t samples) const {
  Tensor values(dtype_, dims);
  const std::size_t row = values.bytes().size() / samples;
  ensure(values.size() == samples * at(name).shape().format.width,
         "a download has the array's width");
  const RowFormat& format = at(name).shape().format;
  at(name).read([&](const HostRows& rows) {
    for (std::int64_t b = 0; b < samples; ++b) {
      if (format.kind == RowFormat::Kind::reals) {
        std::memcpy(&values.bytes()[b * row], rows.row<std::byte>(b), row);
        continue;
      }
      with_real_type(dtype_, [&]<class T>(T) {
        real_kernels<T>().unpack(rows.row<Word>(b), format.width,
                                 &values.values<T>()[b * format.width]);
      });
    }
  });
  return values;
}

LoadedProgram::LoadedProgram(Program program, Device& device)
    : program_(std::move(program)),
      executable_(device.load(program_)),
      ports_(program_.buffers.size()) {
  for (std::size_t i = 0; i < ports_.size(); ++i) {
    if (!program_.buffers[i].port.empty()) port_indices_.push_back(i);
  }
}

Tensor copy_of(const Array& array) {
  const ArrayShape& shape = array.shape();
  Tensor copy(shape.dtype, {shape.samples, shape.steps, shape.format.width});
  const std::int64_t bytes = row_bytes(shape.format, shape.dtype);
  array.read([&](const HostRows& rows) {
    for (std::int64_t k = 0; k < shape.samples * shape.steps; ++k)
      std::memcpy(&copy.bytes()[k * bytes], rows.row<std::byte>(k / shape.steps, k % shape.steps),
                  bytes);
  });
  return copy;
}

bool overwrite(Array& array, const Tensor& values) {
  const ArrayShape& shape = array.shape();
  if (values.dtype() != shape.dtype ||
      values.dims() != Dims{shape.samples, shape.steps, shape.format.width})
    return false;
  const std::int64_t bytes = row_bytes(shape.format, shape.dtype);
  array.write([&](const HostRows& rows) {
    for (std::int64_t k = 0; k < shape.samples * shape.steps; ++k)
      std::memcpy(rows.row<std::byte>(k / shape.steps, k % shape.steps), &values.bytes()[k * bytes],
                  bytes);
  });
  return true;
}

bool is_finite(const Tensor& values) {
  if (!is_float(values.dtype())) return true;
  return with_real_type(values.dtype(), [&]<class T>(T) {
    return real_kernels<T>().survey(values.values<T>().data(), values.size()) !=
           Contents::not_finite;
  });
}

Dims prepend(Dims first, const Dims& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

}  // namespace spiketrace
