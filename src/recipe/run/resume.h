#pragma once

#include "exchange/checkpoint_file.h"
#include "recipe/run/plan.h"

namespace spiketrace::recipe {

/// Refuses a learner that was loaded, changed and saved.
void require_in_its_run(const exchange::Checkpoint& stored);

/// Refuses, naming the difference, unless going on from `stored` ends where `plan` would.
void require_same_run(const exchange::Checkpoint& stored, const Plan& plan);

/// The same for a stream, whose data cannot be compared.
void require_same_stream(const exchange::Checkpoint& stored, const Recipe& recipe);

/// The recipe of a stream that resumes: the stored one, below the user's settings.
Recipe stream_recipe(const exchange::Checkpoint& stored, const Sources& sources);

}  // namespace spiketrace::recipe
