#pragma once

#include <filesystem>

#include "io/nir/graph.h"

namespace spiketrace::io::nir {

Graph read_graph(const std::filesystem::path& path);
void write_graph(const Graph& graph, const std::filesystem::path& path);

}  // namespace spiketrace::io::nir
