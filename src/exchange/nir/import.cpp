#include <algorithm>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "exchange/nir/file.h"
#include "exchange/nir/layers.h"
#include "graph/trace.h"
#include "spiketrace/graph/array.h"
#include "spiketrace/io/nir.h"

namespace spiketrace {

namespace exchange::nir {
namespace {

class Network final : public Module {
 public:
  Network(Graph graph, const Stepping& stepping, const std::string& file)
      : graph_(std::move(graph)),
        order_(cut_cycles(graph_)),
        layers_(graph_.nodes.size()),
        inputs_(graph_.nodes.size()) {
    // Shapes spread from the input, along delayed edges too.
    std::deque<std::pair<std::size_t, Dims>> reached{
        {graph_.input, graph_.nodes[graph_.input].sizes("shape")}};
    for (; !reached.empty(); reached.pop_front()) {
      const auto [index, dims] = reached.front();
      const Node& node = graph_.nodes[index];
      try {
        if (layers_[index] && element_count(dims) != element_count(inputs_[index]))
          fail("it gets the shapes {} and {}; make them equal", to_string(inputs_[index]),
               to_string(dims));
        if (layers_[index]) continue;
        if (dims.size() > kMostAxes || element_count(dims) > kMostEntries)
          fail("its input has the shape {}, past the limit of {} axes and {} entries",
               to_string(dims), kMostAxes, kMostEntries);
        const bool is_fed_back = std::ranges::any_of(
            graph_.edges,
            [&, from = index](const Edge& edge) { return edge.from == from && edge.is_delayed; });
        inputs_[index] = dims;
        layers_[index] = add(node.name, make_layer(node, dims, stepping, is_fed_back));
        has_batch_axis_ |= has_batch_axis(node, dims) && dims == inputs_[graph_.input];
        layers_[index]->set_origin({file, 0});
        const Dims outputs = output_dims(*layers_[index], dims);
        for (const Edge& edge : graph_.edges) {
          if (edge.from == index) reached.emplace_back(edge.to, outputs);
        }
      } catch (const ValueError& error) {
        fail("the {} node '{}': {}", node.type, node.name, error.what());
      }
    }
    for (std::size_t index = 0; index < layers_.size(); ++index) {
      if (!layers_[index])
        fail("no edges lead from the input to the node '{}'; connect it, or remove it",
             graph_.nodes[index].name);
    }
  }

  Dims inputs() const { return without_batch_axis(inputs_[graph_.input]); }

 private:
  static constexpr std::size_t kMostAxes = 8;
  static constexpr std::int64_t kMostEntries = 1 << 24;

  Dims without_batch_axis(Dims dims) const {
    if (has_batch_axis_ && dims.size() > 1 && dims[0] == 1) dims.erase(dims.begin());
    return dims;
  }

  Value step(const Value& x) override {
    std::vector<std::optional<Value>> sums(layers_.size());
    const auto send = [&](std::size_t to, const Value& value) {
      const Value term = reshape(value, batched_shape(x.shape()[0], inputs_[to]));
      sums[to] = sums[to] ? *sums[to] + term : term;
    };
    send(graph_.input, x);
    for (const Edge& edge : graph_.edges) {
      if (edge.is_delayed) send(edge.to, layers_[edge.from]->previous());
    }
    for (const std::size_t index : order_) {
      const Node& node = graph_.nodes[index];
      const Value out = record(node.name, (*layers_[index])(*sums[index]));
      if (node.type.ends_with("IF")) record(node.name + ".voltage", voltage_of(*layers_[index]));
      for (const Edge& edge : graph_.edges) {
        if (edge.from == index && !edge.is_delayed) send(edge.to, out);
      }
    }
    return reshape(*sums[graph_.output],
                   batched_shape(x.shape()[0], without_batch_axis(inputs_[graph_.output])));
  }

  Graph graph_;
  std::vector<std::size_t> order_;
  std::vector<std::shared_ptr<Layer>> layers_;
  std::vector<Dims> inputs_;
  /// The graph's Input has kept its exporter's, which the model's input and output leave out.
  bool has_batch_axis_ = false;
};

}  // namespace
}  // namespace exchange::nir

NirModel from_nir(const std::filesystem::path& path, const NirOptions& options) {
  try {
    exchange::nir::Graph graph = exchange::nir::read_graph(path);
    const exchange::nir::Stepping stepping = exchange::nir::choose_stepping(graph, options);
    std::vector<std::string> warnings = exchange::nir::check_stepping(graph, options);
    for (std::string& warning : warnings) warning = fmt::format("{}: {}", path.string(), warning);
    const auto network =
        std::make_shared<exchange::nir::Network>(std::move(graph), stepping, path.string());
    return {network, network->inputs(), stepping.dt, std::move(warnings)};
  } catch (const ValueError& error) {
    fail("cannot load {}: {}", path.string(), error.what());
  }
}

}  // namespace spiketrace
