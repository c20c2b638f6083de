#pragma once

#include "logic/ground/ground.h"
#include "logic/solve/world_views.h"

namespace spiketrace::logic {

/// Lists up to `models` of the product's views, or all for 0, in the user's terms.
Answer make_answer(const ViewProduct& product, const Grounding& grounding,
                   const Translation& translation, std::int64_t models, const Watch& watch);

}  // namespace spiketrace::logic
