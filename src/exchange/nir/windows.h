#pragma once

#include <cstdint>
#include <optional>

#include "graph/graph.h"

namespace spiketrace::exchange::nir {

/// How a convolution or a pool slides over positions.
struct Windows {
  Dims size, stride, padding, dilation;
  /// Of the result.
  Dims positions;
};

// A graph keeps only the addresses that windows read. These find the windows again.

/// What lies below any padding and cutting into patches.
NodeId source_of_patches(const spiketrace::Graph& graph, NodeId patches);

/// The windows of `entries` numbers each that give `patches` from a source of shape [positions...,
/// channels], if there are any.
std::optional<Windows> find_windows(const spiketrace::Graph& graph, NodeId patches,
                                    const Dims& source, std::int64_t entries);

}  // namespace spiketrace::exchange::nir
