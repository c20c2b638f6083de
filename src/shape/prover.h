#pragma once

#include <optional>
#include <vector>

#include "shape/formula.h"

namespace spiketrace::symbolic {

/// True only if no sizes satisfy both `claim` and all of `assumed`. The search is bounded, so false
/// means no more than "not proved".
bool is_impossible(const Formula& claim, const std::vector<Formula>& assumed);

/// The value that `claim` has for all sizes that satisfy `assumed`, if that can be proved.
std::optional<bool> decide(const Formula& claim, const std::vector<Formula>& assumed);

}  // namespace spiketrace::symbolic
