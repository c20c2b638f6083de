#pragma once

#include "backends/gpu/queue.h"
#include "runtime/device.h"

namespace spiketrace::gpu {

/// Its rows follow one another with no padding, in order of sample and then step.
class GpuArray final : public Array {
 public:
  GpuArray(Queue& queue, const ArrayShape& shape);

  void read(const Access& reader) const override;
  void write(const Access& writer) override;
  void update(const Access& writer) override;
  void clear() override { queue_.fill(memory_, 0); }

  const Allocation& memory() const { return memory_; }

 private:
  Bytes accessed(Bytes bytes, const Access& access) const;

  Queue& queue_;
  Allocation memory_;
};

/// At most a size that every device refuses.
std::int64_t capped_bytes(double bytes);

}  // namespace spiketrace::gpu
