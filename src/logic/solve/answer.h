#pragma once

#include "logic/ground/ground.h"
#include "logic/solve/world_views.h"

namespace spiketrace::logic {

/// Lists up to `models` of the product's views, or all for 0, in the user's terms.
Answer make_answer(const ViewProduct& product, const Grounding& grounding,
                   const Translation& translation, std::int64_t models, const Watch& watch);

/// A query with a row that some world views know and others do not, if there is one.
std::optional<std::string> disputed_query(const ViewProduct& product, const Grounding& grounding,
                                          const Translation& translation);

}  // namespace spiketrace::logic
