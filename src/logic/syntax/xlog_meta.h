#pragma once

#include "logic/syntax/xlog_syntax.h"

namespace spiketrace::logic::xlog {

/// Finds the literals that are built-ins, since the program does not define their predicates. Those
/// that the text alone settles are replaced: `var`, `nonvar` and `ground`, which go by the literals
/// before them, and `maplist`.
void recognize_built_ins(Module& module, const ProgramOptions& options, Translation& out);

}  // namespace spiketrace::logic::xlog
