#pragma once

#include <optional>

#include "backends/gpu/queue.h"
#include "runtime/device.h"

namespace spiketrace::gpu {

/// What all of a device's programs share.
struct Workspace {
  /// The counters of source/rows.cl.
  static constexpr std::int64_t kCounters = 3;

  Workspace(std::shared_ptr<Driver> driver, std::optional<int> group_size, bool require_device)
      : queue(std::move(driver), require_device),
        lanes(group_size),
        event_counts(queue, kCounters * sizeof(std::uint64_t)) {}

  Queue queue;
  std::optional<int> lanes;
  Allocation event_counts;
  std::optional<Allocation> arena;
};

std::unique_ptr<Executable> make_executable(const Program& program, Workspace& workspace);

}  // namespace spiketrace::gpu
