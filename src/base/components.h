#pragma once

#include <cstdint>
#include <vector>

namespace spiketrace {

/// The strongly connected components of the graph in which node i depends on `needs[i]`. Each comes
/// after all that it depends on.
std::vector<std::vector<std::int32_t>> strong_components(
    const std::vector<std::vector<std::int32_t>>& needs);

}  // namespace spiketrace
