#include "exchange/nir/graph.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/fail.h"

namespace spiketrace::exchange::nir {
namespace {

class CycleFinder {
 public:
  explicit CycleFinder(const Graph& graph)
      : graph_(graph), leaving_(graph.nodes.size()), marks_(graph.nodes.size()) {
    for (std::size_t e = 0; e < graph.edges.size(); ++e) {
      if (!graph.edges[e].is_delayed) leaving_[graph.edges[e].from].push_back(e);
    }
    bool is_found = visit(graph.input);
    for (std::size_t node = 0; node < marks_.size() && !is_found; ++node) is_found = visit(node);
  }

  /// Edges. Empty if there is no cycle.
  std::vector<std::size_t> cycle;
  /// Each node after all that it feeds.
  std::vector<std::size_t> finished;

 private:
  enum class Mark { fresh, open, done };

  bool visit(std::size_t node) {
    if (marks_[node] == Mark::done) return false;
    if (std::exchange(marks_[node], Mark::open) == Mark::open) {
      cycle.erase(cycle.begin(), std::ranges::find(cycle, node, [&](std::size_t e) {
                    return graph_.edges[e].from;
                  }));
      return true;
    }
    for (const std::size_t e : leaving_[node]) {
      cycle.push_back(e);
      if (visit(graph_.edges[e].to)) return true;
      cycle.pop_back();
    }
    marks_[node] = Mark::done;
    finished.push_back(node);
    return false;
  }

  const Graph& graph_;
  std::vector<std::vector<std::size_t>> leaving_;
  std::vector<Mark> marks_;
};

}  // namespace

const Tensor& Node::array(const std::string& key) const {
  if (!has(key)) fail("it has no '{}'; write the file again", key);
  return arrays.at(key);
}

Dims Node::sizes(const std::string& key, std::size_t count) const {
  const Tensor whole(array(key), DType::int32);
  Dims dims(whole.values<std::int32_t>().begin(), whole.values<std::int32_t>().end());
  if (dims.size() == 1 && count > 1) dims.resize(count, dims[0]);
  if (count > 0 && dims.size() != count)
    fail("its '{}' is {}; give {} numbers", key, to_string(dims), count);
  return dims;
}

std::vector<std::size_t> cut_cycles(Graph& graph) {
  for (;;) {
    const CycleFinder finder(graph);
    if (finder.cycle.empty()) return {finder.finished.rbegin(), finder.finished.rend()};
    const auto rank = [&](std::size_t e) {
      const Node& node = graph.nodes[graph.edges[e].from];
      return node.type == "Delay" ? 3 : node.spikes() ? 2 : node.has_state() ? 1 : 0;
    };
    const std::size_t cut =
        *std::ranges::max_element(finder.cycle.rbegin(), finder.cycle.rend(), {}, rank);
    if (rank(cut) == 0)
      fail("the cycle through '{}' has no neuron and no delay; add one",
           graph.nodes[graph.edges[cut].from].name);
    graph.edges[cut].is_delayed = true;
  }
}

}  // namespace spiketrace::exchange::nir
