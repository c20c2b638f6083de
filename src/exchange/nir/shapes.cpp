#include "exchange/nir/shapes.h"

#include <algorithm>
#include <numeric>

#include "exchange/frozen.h"

namespace spiketrace::exchange::nir {
namespace {

/// Whether it treats every value as one flat row, and so has no convolution and no pool.
bool is_fully_connected(const Step& step) {
  const std::vector<bool> is_used = forward_nodes(step);
  for (NodeId id = 0; id < step.graph.size(); ++id) {
    const spiketrace::Node& node = step.graph[id];
    const bool has_runs = node.op == Op::product && step.graph[node.operands[0]].width > node.inner;
    if (is_used[id] && (has_runs || node.op == Op::view || node.op == Op::fold)) return false;
  }
  return true;
}

}  // namespace

Shape Shape::in_order(const Dims& dims) {
  Shape shape{dims, std::vector<std::int64_t>(element_count(dims))};
  std::iota(shape.places.begin(), shape.places.end(), 0);
  return shape;
}

Shape Shape::channels_last(Dims positions, std::int64_t channels) {
  const std::int64_t count = element_count(positions);
  positions.insert(positions.begin(), channels);
  Shape shape = in_order(positions);
  for (std::int64_t& place : shape.places) place = place % channels * count + place / channels;
  return shape;
}

Dims Shape::with_channels_last() const {
  Dims moved = dims;
  std::ranges::rotate(moved, moved.begin() + 1);
  return moved;
}

bool Shape::has_channels_last() const {
  if (dims.size() < 2) return false;
  return *this == channels_last({dims.begin() + 1, dims.end()}, dims[0]);
}

Tensor Shape::arranged(const std::vector<double>& values) const {
  Tensor array(DType::float64, dims);
  for (std::size_t i = 0; i < places.size(); ++i) array.values<double>()[places[i]] = values[i];
  return array;
}

Shape Shapes::operator()(NodeId id) {
  const std::optional<Shape> shape = find(id);
  if (!shape) refuse_node(step_, id, " that the input does not reach");
  return *shape;
}

std::optional<Shape> Shapes::find(NodeId id) {
  if (known_.contains(id)) return known_[id];
  if (!open_.insert(id).second) return std::nullopt;
  std::optional<Shape> shape = derive(id);
  open_.erase(id);
  if (shape) known_[id] = *shape;
  return shape;
}

std::optional<Shape> Shapes::of_terms(const Polynomial& terms) {
  for (const auto& [monomial, coefficients] : terms) {
    if (std::optional<Shape> shape = monomial.size() == 1 ? find(monomial[0]) : std::nullopt)
      return shape;
  }
  return std::nullopt;
}

/// A model that begins by moving its channels to the end has them first, as NIR does.
Shape Shapes::of_input() const {
  const Dims& dims = step_.input.dims;
  if (dims.size() < 2) return Shape::flat(element_count(dims));
  const std::int64_t positions = element_count(dims) / dims[0];
  for (NodeId id = 0; id < step_.graph.size(); ++id) {
    const spiketrace::Node& node = step_.graph[id];
    if (node.op == Op::view && node.operands[0] == step_.input.node &&
        node.layout == Strided{{positions, dims[0]}, {1, positions}})
      return Shape::in_order(dims);
  }
  if (dims.size() > 3 || dims[0] <= 2) return Shape::in_order(dims);
  // Where nothing slides over the input, only a short last axis passes for channels.
  const Dims others(dims.begin(), dims.end() - 1);
  if (is_fully_connected(step_) && dims.back() >= std::ranges::min(others))
    return Shape::in_order(dims);
  return Shape::channels_last(others, dims.back());
}

std::optional<Windows> Shapes::windows_of(NodeId id) {
  const spiketrace::Node& node = step_.graph[id];
  const std::int64_t read = step_.graph[node.operands[0]].width;
  const std::optional<Shape> source = find(source_of_patches(step_.graph, node.operands[0]));
  if (!source || node.connection || !source->has_channels_last()) return std::nullopt;
  const Dims dims = source->with_channels_last();
  if (node.op == Op::product) return find_windows(step_.graph, node.operands[0], dims, node.inner);
  const std::int64_t offsets = read / node.width;
  const Strided pooling{{node.width / dims.back(), offsets, dims.back()}, {dims.back(), 0, 1}};
  if (node.opcode != Opcode::add || offsets < 1 || node.width < dims.back() ||
      pooling.merged() != node.layout || dims.size() != 3)
    return std::nullopt;
  return find_windows(step_.graph, node.operands[0], dims, offsets * dims.back());
}

std::optional<Shape> Shapes::derive(NodeId id) {
  const spiketrace::Node& node = step_.graph[id];
  if (id == step_.input.node) return of_input();
  if (node.op == Op::carried) return find(step_.states[node.index].next);
  if (node.op == Op::elementwise)
    return node.is(Opcode::spike) ? find(node.operands[0]) : of_terms(expand_.opened(id));
  if (node.op == Op::view) {
    std::optional<Shape> source = find(node.operands[0]);
    if (!source) return std::nullopt;
    Shape moved{source->dims};
    node.layout.for_each(
        [&](auto, auto address) { moved.places.push_back(source->places[address]); });
    if (moved.places.size() != source->places.size() ||
        std::set(moved.places.begin(), moved.places.end()).size() != moved.places.size())
      refuse_node(step_, id);
    return moved;
  }
  if (node.op != Op::product && node.op != Op::fold) return std::nullopt;
  if (node.op == Op::product && step_.graph[node.operands[0]].width == node.inner &&
      step_.graph[node.operands[0]].op != Op::view)
    return Shape::flat(node.width);
  if (const std::optional<Windows> windows = windows_of(id))
    return Shape::channels_last(windows->positions, node.width / element_count(windows->positions));
  if (node.op == Op::product && step_.graph[node.operands[0]].width == node.inner)
    return Shape::flat(node.width);
  refuse_node(step_, id, node.op == Op::product ? " in groups, or over several rows" : "");
}

}  // namespace spiketrace::exchange::nir
