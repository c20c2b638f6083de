#pragma once

#include <vector>

#include "backends/cpu/worker.h"
#include "base/thread_pool.h"

namespace spiketrace::cpu {

/// What all of a device's executables share. They run one at a time.
struct Team {
  explicit Team(int threads);

  MemoryUse memory;
  /// The buffers that live for one launch.
  Memory arena{memory};
  std::vector<Worker> workers;
  ThreadPool pool;
};

class CpuArray final : public Array {
 public:
  CpuArray(const ArrayShape& shape, MemoryUse& use);

  void read(const Access& reader) const override { reader(rows_); }
  void write(const Access& writer) override { writer(rows_); }
  void clear() override;
  const HostRows& rows() const { return rows_; }

 private:
  Memory memory_;
  HostRows rows_;
};

}  // namespace spiketrace::cpu
