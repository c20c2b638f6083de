#include "exchange/nir/windows.h"

namespace spiketrace::exchange::nir {
namespace {

constexpr std::int64_t kWidestStep = 16;

/// Counts `digits` on, each from `low` to its limit. False once they have wrapped around.
bool count_on(Dims& digits, std::int64_t low, const Dims& limits) {
  for (std::size_t k = digits.size(); k-- > 0; digits[k] = low) {
    if (++digits[k] <= limits[k]) return true;
  }
  return false;
}

/// The shape with its padding, which is also written to `windows`.
std::optional<Dims> find_padding(const Strided& layout, std::int64_t width, const Dims& source,
                                 Windows& windows) {
  do {
    Dims padded = source;
    for (std::size_t k = 0; k + 1 < source.size(); ++k) padded[k] += 2 * windows.padding[k];
    Strided inside{source, row_major_strides(padded)};
    for (std::size_t k = 0; k + 1 < source.size(); ++k)
      inside.offset += windows.padding[k] * inside.strides[k];
    if (element_count(padded) == width && inside.merged() == layout) return padded;
  } while (count_on(windows.padding, 0, Dims(source.size() - 1, 4 * kWidestStep)));
  return std::nullopt;
}

bool gives(Windows& windows, const Dims& padded, const Strided& wanted) {
  const Dims strides = row_major_strides(padded);
  const std::size_t axes = windows.size.size();
  Strided layout{Dims(2 * axes + 1, padded.back()), Dims(2 * axes + 1, 1)};
  for (std::size_t k = 0; k < axes; ++k) {
    const std::int64_t room = padded[k] - (windows.size[k] - 1) * windows.dilation[k] - 1;
    if (room < 0) return false;
    layout.dims[k] = windows.positions[k] = room / windows.stride[k] + 1;
    layout.dims[axes + k] = windows.size[k];
    layout.strides[k] = windows.stride[k] * strides[k];
    layout.strides[axes + k] = windows.dilation[k] * strides[k];
  }
  return layout.size() == wanted.size() && layout.merged() == wanted;
}

bool is_padding(const spiketrace::Graph& graph, NodeId id) {
  return graph[id].op == Op::fold && graph[id].opcode == Opcode::add &&
         graph[id].width > graph[graph[id].operands[0]].width;
}

/// A view that only moves an axis is not one.
bool is_patches(const spiketrace::Node& node) {
  return node.op == Op::view && (node.layout.strides.back() == 1 || node.layout.dims.size() > 2 ||
                                 node.layout.strides[0] > 1);
}

}  // namespace

NodeId source_of_patches(const spiketrace::Graph& graph, NodeId patches) {
  const NodeId padded = is_patches(graph[patches]) ? graph[patches].operands[0] : patches;
  return is_padding(graph, padded) ? graph[padded].operands[0] : padded;
}

std::optional<Windows> find_windows(const spiketrace::Graph& graph, NodeId patches,
                                    const Dims& source, std::int64_t entries) {
  if (source.size() != 2 && source.size() != 3) return std::nullopt;
  const Dims ones(source.size() - 1, 1), widest(ones.size(), kWidestStep);
  Windows windows{ones, ones, Dims(ones.size()), ones, ones};
  const bool is_view = is_patches(graph[patches]);
  const NodeId below = is_view ? graph[patches].operands[0] : patches;
  const std::optional<Dims> padded =
      is_padding(graph, below)
          ? find_padding(graph[below].layout, graph[below].width, source, windows)
          : source;
  if (!padded) return std::nullopt;
  const Strided wanted =
      is_view ? graph[patches].layout : Strided::row_major({graph[patches].width});
  do {
    if (element_count(windows.size) * source.back() != entries) continue;
    do {
      do {
        if (gives(windows, *padded, wanted)) return windows;
      } while (count_on(windows.stride, 1, widest));
    } while (count_on(windows.dilation, 1, widest));
  } while (count_on(windows.size, 1, *padded));
  return std::nullopt;
}

}  // namespace spiketrace::exchange::nir
