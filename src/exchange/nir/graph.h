#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "spiketrace/base/tensor.h"

namespace spiketrace::exchange::nir {

struct Node {
  /// Refuses a node that lacks it.
  const Tensor& array(const std::string& key) const;
  bool has(const std::string& key) const { return arrays.contains(key); }
  /// Whole numbers, one for each of `count` axes, or any number of them for 0.
  Dims sizes(const std::string& key, std::size_t count = 0) const;
  bool spikes() const { return has("v_threshold") || type == "Threshold"; }
  bool has_state() const { return has("r") || type == "Delay"; }

  std::string name, type;
  std::map<std::string, Tensor> arrays;
  std::map<std::string, std::string> texts;
};

struct Edge {
  std::size_t from = 0, to = 0;
  /// It carries the value of the step before.
  bool is_delayed = false;

  bool operator==(const Edge&) const = default;
};

/// With no nesting: the node b of the graph a is "a.b".
struct Graph {
  std::vector<Node> nodes;
  std::vector<Edge> edges;
  std::size_t input = 0, output = 0;
  /// From the metadata, which our own exports have.
  std::optional<double> dt;
  std::optional<std::string> reset;
};

/// Delays one edge of each cycle: that which leaves a Delay, or else the last spiking node, or else
/// the last with a state. Returns the nodes in an order that the other edges follow.
std::vector<std::size_t> cut_cycles(Graph& graph);

}  // namespace spiketrace::exchange::nir
