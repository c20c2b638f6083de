#pragma once

#include <functional>
#include <list>

#include "backends/gpu/queue.h"

namespace spiketrace::gpu {

/// A recurrence that is launched step by step keeps the host as busy as the device. So when the
/// same launches come a second time they are recorded as a graph, which then takes one call.
class Replays {
 public:
  using Launches = std::vector<KernelLaunch>;

  explicit Replays(Queue& queue) : queue_(queue) {}

  /// Queues `all()`, unless it returns false. `first_step` must determine those.
  bool replay(const Launches& first_step, const std::function<Launches()>& all);

 private:
  struct Entry {
    Launches first_step;
    std::optional<Graph> graph;
  };

  Queue& queue_;
  /// The latest first.
  std::list<Entry> entries_;
};

}  // namespace spiketrace::gpu
