#pragma once

#include <filesystem>

#include "exchange/nir/graph.h"

namespace spiketrace::exchange::nir {

Graph read_graph(const std::filesystem::path& path);
void write_graph(const Graph& graph, const std::filesystem::path& path);

}  // namespace spiketrace::exchange::nir
