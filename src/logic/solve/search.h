#pragma once

#include "logic/ground/watch.h"
#include "logic/solve/local_view.h"
#include "logic/solve/worlds.h"

// What is past the device's budget, by clingo.
namespace spiketrace::logic {

/// Up to `wanted` world views, or all for 0. With `is_founded`, only the founded ones.
Solution search_views(const GroundProgram& local, const Factors& factors, bool is_founded,
                      std::int64_t wanted, const Watch& watch);

/// Drops those of the G91 views that have an unfounded set.
void keep_founded(const GroundProgram& local, const Factors& factors, Solution& solution,
                  const Watch& watch);

}  // namespace spiketrace::logic
