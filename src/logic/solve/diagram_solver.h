#pragma once

#include "logic/ground/watch.h"
#include "logic/solve/local_view.h"
#include "logic/solve/worlds.h"

namespace spiketrace::logic {

/// Whether listing a component's weighted worlds could underflow, or would be slow. Work that was
/// given to a GPU stays there if it can.
bool is_better_compiled(const Factors& factors, bool is_on_gpu);

/// The world views of a component whose factors all have weights, with exact probabilities from
/// decision diagrams. `search` gives the same views without them. It is called if the component has
/// modal atoms, or cannot be compiled.
Solution weigh_views(const GroundProgram& local, const Factors& factors,
                     const std::function<Solution()>& search, const Watch& watch);

}  // namespace spiketrace::logic
