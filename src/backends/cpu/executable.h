#pragma once

#include <chrono>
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

/// Counts one launch, and the time for which it lives.
class LaunchTimer {
 public:
  explicit LaunchTimer(ExecutionTrace& counts) : counts_(counts) { ++counts.launches; }
  LaunchTimer(const LaunchTimer&) = delete;
  LaunchTimer& operator=(const LaunchTimer&) = delete;
  ~LaunchTimer() {
    counts_.kernel_nanoseconds +=
        std::chrono::nanoseconds(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  ExecutionTrace& counts_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

std::unique_ptr<Executable> make_executable(const Program& program, Team& team);

}  // namespace spiketrace::cpu
