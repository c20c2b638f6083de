#pragma once

#include "logic/syntax/xlog_syntax.h"

namespace spiketrace::logic::xlog {

struct Pragmas {
  std::string epistemic_mode = "faeel";
  std::int64_t max_recursion_depth = 1000;
  std::optional<Pragma> magic_sets;
};

/// Refuses those that xlog does not have, and warns of each that has no effect here.
Pragmas read_pragmas(const Module& module, bool is_single_model, Translation& out);

}  // namespace spiketrace::logic::xlog
