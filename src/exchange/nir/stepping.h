#pragma once

#include <optional>
#include <string>
#include <vector>

#include "exchange/nir/graph.h"
#include "spiketrace/io/nir.h"

// NIR's equations are in continuous time, and it knows one reset. This settles the rest.
namespace spiketrace::exchange::nir {

/// As options and files spell them, in the order of nn::Reset.
inline const std::vector<std::string> kResetNames{"subtract", "zero", "subtract_after_leak"};
const std::string& name_of(nn::Reset reset);
nn::Reset parse_reset(const std::string& name);

struct Stepping {
  std::optional<double> dt;
  nn::Reset reset = nn::Reset::zero;
};

/// The user's choices, or else the file's.
Stepping choose_stepping(const Graph& graph, const NirOptions& options);

/// Refuses a graph that would blow up, and returns a warning for each lesser doubt.
std::vector<std::string> check_stepping(const Graph& graph, const NirOptions& options);

}  // namespace spiketrace::exchange::nir
