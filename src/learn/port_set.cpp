#include "learn/port_set.h"

#include <cstring>
#include <utility>

#include "base/dispatch.h"
#include "events/kernels/kernels.h"

namespace spiketrace {

Array& PortSet::obtain(const std::string& name, const RowFormat& format, std::int64_t samples,
                       std::int64_t steps) {
  if (const auto found = arrays_.find(name); found != arrays_.end()) {
    const Array* array = found->second.get();
    if (array != nullptr && array->shape().format == format && array->shape().samples >= samples &&
        array->shape().steps >= steps) {
      return *found->second;
    }
    arrays_.erase(found);
  }
  return *arrays_.emplace(name, device_->allocate({dtype_, format, samples, steps})).first->second;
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

void PortSet::set_number(const std::string& name, double value) {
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
      ports_(program_.buffers.size()) {}

void LoadedProgram::run(Launch launch, const Binder& bind) {
  for (std::size_t i = 0; i < ports_.size(); ++i) {
    if (!program_.buffers[i].port.empty()) ports_[i] = &bind(program_.buffers[i]);
  }
  launch.ports = ports_;
  executable_->run(launch);
}

bool is_finite(const Tensor& values) {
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
