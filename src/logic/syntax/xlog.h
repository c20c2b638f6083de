#pragma once

#include "logic/syntax/translation.h"

namespace spiketrace::logic::xlog {

struct Pragmas {
  std::string epistemic_mode = "faeel";
  std::int64_t max_recursion_depth = 1000;
};

/// Adds xlog programs, with their facts from CSV and their inputs.
///
/// For the single-model evaluation, modal operators are erased, but for the literals that g91 lets
/// support themselves. Ordinary constraint i then derives __st_violated(i), and a modal one
/// __st_violated(-1).
Pragmas translate(const std::vector<Source>& sources, const ProgramOptions& options,
                  Translation& out);

}  // namespace spiketrace::logic::xlog
