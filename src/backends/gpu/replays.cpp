#include "backends/gpu/replays.h"

#include <algorithm>

namespace spiketrace::gpu {

bool Replays::replay(const Launches& first_step, const std::function<Launches()>& all) {
  // States and inputs each take turns in two arrays, and a program may have several recurrences.
  constexpr std::size_t kMostEntries = 32;
  const auto found = std::ranges::find(entries_, first_step, &Entry::first_step);
  if (found == entries_.end()) {
    entries_.push_front({first_step});
    if (entries_.size() > kMostEntries) entries_.pop_back();
    return false;
  }
  entries_.splice(entries_.begin(), entries_, found);
  if (!found->graph) found->graph = queue_.record(all());
  queue_.replay(*found->graph);
  return true;
}

}  // namespace spiketrace::gpu
