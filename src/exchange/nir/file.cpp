#include "exchange/nir/file.h"

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "base/fork.h"
#include "base/text.h"
#include "formats/file.h"
#include "formats/hdf5_file.h"
#include "formats/hdf5_writer.h"

namespace spiketrace::exchange::nir {
namespace {

class GraphReader {
 public:
  explicit GraphReader(const std::filesystem::path& path) : file_(path) {}

  Graph read() {
    if (!file_.has("node"))
      fail<FileError>("{} has no 'node', so it is not a NIR graph; name one that nir.write made",
                      file_.name());
    if (text("node/type") != "NIRGraph")
      fail("it is a lone {}; put that in a NIRGraph, between an Input and an Output",
           text("node/type"));
    read_nested("node", "", 0);
    graph_.input = end_of("", "Input");
    graph_.output = end_of("", "Output");
    if (file_.has("node/metadata/dt")) graph_.dt = number("node/metadata/dt");
    if (file_.has("node/metadata/reset")) graph_.reset = text("node/metadata/reset");
    return std::move(graph_);
  }

 private:
  static constexpr std::size_t kMostNodes = 1024, kMostEdges = 4096, kDeepest = 16;

  std::string text(const std::string& path) const {
    return join(formats::Hdf5Array(file_, path).read_texts(1));
  }

  double number(const std::string& path) const {
    const std::vector<double> values = formats::Hdf5Array(file_, path).read().to_doubles();
    if (values.size() != 1) fail("its '{}' has {} numbers; give one", path, values.size());
    return values[0];
  }

  void read_nested(const std::string& path, const std::string& prefix, std::size_t depth) {
    if (depth > kDeepest) fail("its graphs are nested more than {} deep; flatten them", kDeepest);
    for (const std::string& name : file_.members(path + "/nodes")) {
      if (++seen_ > kMostNodes) fail("it has more than {} nodes, the limit; join some", kMostNodes);
      const std::string own = path + "/nodes/" + name, type = text(own + "/type");
      if (type == "NIRGraph") {
        read_nested(own, prefix + name + ".", depth + 1);
        continue;
      }
      if (!indices_.emplace(prefix + name, graph_.nodes.size()).second)
        fail("two nodes are called '{}'; rename one", prefix + name);
      ends_[{prefix, type}].push_back(graph_.nodes.size());
      graph_.nodes.push_back(read_node(own, {prefix + name, type}));
    }
    const formats::Hdf5Array edges(file_, path + "/edges");
    const std::vector<std::string> ends =
        element_count(edges.dims()) == 0 ? std::vector<std::string>{}
                                         : edges.read_texts(2 * (kMostEdges - graph_.edges.size()));
    if (ends.size() % 2 != 0)
      fail("its '{}/edges' has {} names; give two for each edge", path, ends.size());
    for (std::size_t k = 0; k < ends.size(); k += 2) {
      const auto find = [&](const std::string& name, const char* end) {
        if (indices_.contains(prefix + name)) return indices_[prefix + name];
        if (ends_.contains({prefix + name + ".", end})) return end_of(prefix + name + ".", end);
        fail("the edge ('{}', '{}'){} names the node '{}', which does not exist; {}", ends[k],
             ends[k + 1], prefix.empty() ? "" : " of " + prefix.substr(0, prefix.size() - 1), name,
             suggest(name, file_.members(path + "/nodes")));
      };
      graph_.edges.push_back({find(ends[k], "Output"), find(ends[k + 1], "Input")});
    }
  }

  Node read_node(const std::string& path, Node node) {
    for (const std::string& key : file_.members(path)) {
      if (key == "type" || key == "metadata" || key.ends_with("put_type")) continue;
      const formats::Hdf5Array array(file_, path + "/" + key);
      if (array.holds_text()) {
        node.texts[key] = text(path + "/" + key);
      } else {
        node.arrays[key] = array.read();
      }
    }
    return node;
  }

  std::size_t end_of(const std::string& prefix, const std::string& type) {
    const std::vector<std::size_t>& found = ends_[{prefix, type}];
    if (found.size() != 1)
      fail("the graph{} has {} {} nodes; give it one", prefix.empty() ? "" : " " + prefix,
           found.size(), type);
    return found[0];
  }

  formats::Hdf5File file_;
  Graph graph_;
  std::size_t seen_ = 0;
  std::map<std::string, std::size_t> indices_;
  /// By the prefix of their graph, and their type.
  std::map<std::pair<std::string, std::string>, std::vector<std::size_t>> ends_;
};

}  // namespace

Graph read_graph(const std::filesystem::path& path) {
  if (!formats::is_hdf5(formats::InputFile(path)))
    fail<FileError>("{} is not HDF5, so it is not a NIR graph; name one that nir.write made",
                    path.string());
  return GraphReader(path).read();
}

void write_graph(const Graph& graph, const std::filesystem::path& path) {
  const ForkDelay delay;
  formats::Hdf5Writer file;
  file.add("version", "1.0.0");
  file.add("node/type", "NIRGraph");
  file.add("node/metadata/dt", Tensor::full({}, *graph.dt));
  file.add("node/metadata/reset", *graph.reset);
  for (const Node& node : graph.nodes) {
    file.add(fmt::format("node/nodes/{}/type", node.name), node.type);
    for (const auto& [key, array] : node.arrays)
      file.add(fmt::format("node/nodes/{}/{}", node.name, key), array);
  }
  std::vector<std::string> ends;
  for (const Edge& edge : graph.edges)
    ends.insert(ends.end(), {graph.nodes[edge.from].name, graph.nodes[edge.to].name});
  file.add("node/edges", ends, {std::ssize(graph.edges), 2});
  formats::write_atomically(path, file.bytes());
}

}  // namespace spiketrace::exchange::nir
