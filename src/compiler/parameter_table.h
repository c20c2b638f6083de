#pragma once

#include <string>
#include <vector>

#include "compiler/analysis/analysis.h"

namespace spiketrace {

/// The lines of the report's table: a row for each parameter, and then the notes that rows refer to
/// by number, so that no reason stands twice.
std::vector<std::string> parameter_table(const Analysis& analysis);

}  // namespace spiketrace
