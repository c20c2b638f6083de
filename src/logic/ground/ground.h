#pragma once

#include <memory>

#include "logic/ground/grounding.h"
#include "logic/ground/watch.h"

namespace spiketrace::logic {

/// Errors in the program are a ValueError with up to 20 of them. It uses up the translation's text
/// and facts.
Grounding ground(const std::shared_ptr<Translation>& translation, const ProgramOptions& options,
                 const Watch& watch);

}  // namespace spiketrace::logic
