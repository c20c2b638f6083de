#pragma once

#include <vector>

#include "shape/formula.h"

namespace spiketrace::symbolic {

/// The conditions in force on this thread.
const std::vector<Formula>& assumed();

}  // namespace spiketrace::symbolic
