#pragma once

#include "logic/syntax/translation.h"

namespace spiketrace::logic {

/// Translates the sources, in whichever language they are, and throws their errors. For a loss,
/// `out.group` has been set.
void translate(const std::vector<Source>& sources, const ProgramOptions& options, Translation& out);

}  // namespace spiketrace::logic
