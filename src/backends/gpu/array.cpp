#include "backends/gpu/array.h"

#include <algorithm>

namespace spiketrace::gpu {

std::int64_t capped_bytes(double bytes) {
  return static_cast<std::int64_t>(std::min(bytes, 0x1p60));
}

GpuArray::GpuArray(Queue& queue, const ArrayShape& shape)
    : Array(shape),
      queue_(queue),
      memory_(queue, capped_bytes(static_cast<double>(row_bytes(shape.format, shape.dtype)) *
                                  shape.samples * shape.steps)) {}

Bytes GpuArray::accessed(Bytes bytes, const Access& access) const {
  const std::int64_t row = row_bytes(shape().format, shape().dtype);
  access({bytes.data(), shape().steps * row, row});
  return bytes;
}

void GpuArray::read(const Access& reader) const {
  accessed(queue_.download(memory_.use(), 0, memory_.size()), reader);
}

void GpuArray::write(const Access& writer) {
  queue_.upload(memory_, accessed(Bytes(memory_.size()), writer));
}

void GpuArray::update(const Access& writer) {
  queue_.upload(memory_, accessed(queue_.download(memory_.use(), 0, memory_.size()), writer));
}

}  // namespace spiketrace::gpu
