#include "backends/gpu/array.h"

#include <algorithm>
#include <utility>

namespace spiketrace::gpu {

std::int64_t capped_bytes(double bytes) {
  return static_cast<std::int64_t>(std::min(bytes, 0x1p60));
}

GpuArray::GpuArray(Queue& queue, const ArrayShape& shape)
    : Array(shape),
      queue_(queue),
      memory_(queue, capped_bytes(static_cast<double>(row_bytes(shape.format, shape.dtype)) *
                                  shape.samples * shape.steps)) {}

Staged GpuArray::accessed(Staged bytes, const Access& access) const {
  const std::int64_t row = row_bytes(shape().format, shape().dtype);
  access({bytes.data.get(), shape().steps * row, row});
  return bytes;
}

void GpuArray::prefetch() const {
  if (memory_.size() > Staging::kMostPinned) return;
  prefetched_ = queue_.stage(memory_.size());
  queue_.begin_download(memory_.use(), 0, prefetched_);
  prefetched_at_ = memory_.uses();
}

Staged GpuArray::fetch() const {
  Staged early = std::exchange(prefetched_, {});
  if (!early.data || prefetched_at_ != memory_.uses())
    return queue_.download(memory_.use(), 0, memory_.size());
  if (!memory_.is_idle()) queue_.wait();
  return early;
}

void GpuArray::read(const Access& reader) const { accessed(fetch(), reader); }

void GpuArray::write(const Access& writer) {
  const Staged zeros = queue_.stage(memory_.size());
  std::ranges::fill(zeros.bytes(), std::byte{0});
  queue_.upload(memory_, accessed(zeros, writer));
}

void GpuArray::update(const Access& writer) { queue_.upload(memory_, accessed(fetch(), writer)); }

void GpuArray::copy_from(const Array& other) {
  const Allocation& source = static_cast<const GpuArray&>(other).memory_;
  queue_.copy(source.use(), memory_.use(), std::min(source.size(), memory_.size()));
}

}  // namespace spiketrace::gpu
