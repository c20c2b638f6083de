#pragma once

#include <string>

#include "compiler/analysis/analysis.h"
#include "compiler/block_graph.h"
#include "compiler/lowering/schedule.h"

// What the passes leave, as text for people. docs/architecture.md explains the notation.
namespace spiketrace {

std::string list_groups(const Analysis& analysis);
std::string list_diagnostics(const Analysis& analysis);
std::string list_dropped_paths(const Analysis& analysis);
std::string list_parameters(const Analysis& analysis);
std::string list_memory(const Analysis& analysis);

/// The live nodes, the recurrences and the outputs.
std::string list_block(const BlockGraph& block);
/// The nodes that are computed, by stage and level.
std::string list_timetable(const BlockGraph& block, const Timetable& timetable);

}  // namespace spiketrace
