#pragma once

#include <chrono>

#include "backends/cpu/workspace.h"

namespace spiketrace::cpu {

/// Counts one launch, and the time for which it lives.
class LaunchTimer {
 public:
  explicit LaunchTimer(ExecutionTrace& counters) : counters_(counters) { ++counters.launches; }
  LaunchTimer(const LaunchTimer&) = delete;
  LaunchTimer& operator=(const LaunchTimer&) = delete;
  ~LaunchTimer() {
    counters_.kernel_nanoseconds +=
        std::chrono::nanoseconds(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  ExecutionTrace& counters_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

std::unique_ptr<Executable> make_executable(const Program& program, Workspace& workspace);

}  // namespace spiketrace::cpu
