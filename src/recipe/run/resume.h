#pragma once

#include "exchange/checkpoint_file.h"
#include "recipe/run/plan.h"

namespace spiketrace::recipe {

/// Refuses, naming the difference, unless going on from `stored` ends where `plan` would.
void require_same_run(const exchange::Checkpoint& stored, const Plan& plan);

/// The same for a stream, whose data cannot be compared and whose model is always the stored one.
void require_same_stream(const exchange::Checkpoint& stored, Recipe recipe);

}  // namespace spiketrace::recipe
