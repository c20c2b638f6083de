#pragma once

#include <array>

#include "backends/gpu/queue.h"

namespace spiketrace::gpu {

/// The counters that kernels add to. They only rise, and all come down in one copy.
class Tally {
 public:
  /// As in source/rows.cl.
  enum Counter : std::uint8_t {
    kEvents,
    kEventRows,
    kDenseRows,
    kUnsoundStates,
    kRefusedImports,
    kInfiniteExports,
    kCounters
  };

  explicit Tally(Queue& queue) : queue_(queue), memory_(queue, sizeof(Counts)) {}

  /// For a kernel that is about to be queued.
  Handle use() {
    is_stale_ = true;
    return memory_.use();
  }
  /// By how much it has risen since it was last taken. It waits only if a kernel has been queued
  /// since any counter was.
  std::int64_t take(Counter counter);

 private:
  using Counts = std::array<std::int64_t, kCounters>;

  Queue& queue_;
  Allocation memory_;
  Counts latest_{}, taken_{};
  bool is_stale_ = false;
};

}  // namespace spiketrace::gpu
