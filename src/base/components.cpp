#include "base/components.h"

#include <algorithm>
#include <limits>

namespace spiketrace {

// Tarjan's algorithm. It keeps its own stack, since an unrolled loop can make a very deep graph.
std::vector<std::vector<std::int32_t>> strong_components(
    const std::vector<std::vector<std::int32_t>>& needs) {
  constexpr std::size_t kUnseen = 0;
  constexpr std::size_t kDone = std::numeric_limits<std::size_t>::max();
  struct Visit {
    std::int32_t node;
    std::size_t height;
    std::size_t next_edge = 0;
  };
  std::vector<std::vector<std::int32_t>> components;
  std::vector<std::size_t> lowest(needs.size(), kUnseen);
  std::vector<std::int32_t> pending;
  std::vector<Visit> path;
  const auto enter = [&](std::int32_t node) {
    pending.push_back(node);
    lowest[node] = pending.size();
    path.push_back({node, pending.size()});
  };
  for (std::int32_t root = 0; root < std::ssize(needs); ++root) {
    if (lowest[root] == kUnseen) enter(root);
    while (!path.empty()) {
      auto& [node, height, next_edge] = path.back();
      if (next_edge < needs[node].size()) {
        const std::int32_t needed = needs[node][next_edge];
        if (lowest[needed] == kUnseen) {
          enter(needed);
        } else {
          lowest[node] = std::min(lowest[node], lowest[needed]);
          ++next_edge;
        }
        continue;
      }
      if (lowest[node] == height) {
        components.emplace_back(pending.begin() + height - 1, pending.end());
        pending.resize(height - 1);
        for (const std::int32_t member : components.back()) lowest[member] = kDone;
      }
      path.pop_back();
    }
  }
  return components;
}

}  // namespace spiketrace
