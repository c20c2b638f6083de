#pragma once

#include "logic/syntax/xlog_pragmas.h"

namespace spiketrace::logic::xlog {

/// Adds xlog programs, with their facts from CSV and their inputs.
///
/// For the single-model evaluation, modal operators are erased, but for the literals that g91 lets
/// support themselves. Ordinary constraint i then derives __st_violated(i), and modal one i
/// __st_violated(-1 - i).
Pragmas translate(const std::vector<Source>& sources, const ProgramOptions& options,
                  Translation& out);

}  // namespace spiketrace::logic::xlog
