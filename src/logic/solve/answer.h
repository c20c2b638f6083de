#pragma once

#include "logic/solve/world_view.h"
#include "logic/solve/world_views.h"

namespace spiketrace::logic {

/// Lists up to `models` of the product's views, or all for 0, and answers the queries, in the
/// user's terms. Warnings go to the program's translation.
Answer make_answer(const ViewProduct& product, const std::shared_ptr<const GroundSources>& program,
                   std::int64_t models, const Watch& watch);

}  // namespace spiketrace::logic
