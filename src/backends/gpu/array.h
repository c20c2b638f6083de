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
  void copy_from(const Array& other) override;
  void prefetch() const override;

  const Allocation& memory() const { return memory_; }

 private:
  Staged accessed(Staged bytes, const Access& access) const;
  Staged fetch() const;

  Queue& queue_;
  Allocation memory_;
  /// It holds only while the memory has had no more than so many uses.
  mutable Staged prefetched_;
  mutable std::int64_t prefetched_at_ = 0;
};

/// At most a size that every device refuses.
std::int64_t capped_bytes(double bytes);

}  // namespace spiketrace::gpu
