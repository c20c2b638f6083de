#pragma once

#include "logic/syntax/xlog_syntax.h"

namespace spiketrace::logic::xlog {

// Each predicate that a body or a query reads must have something behind it: facts, rules,
// probabilities, or a file among the options' facts.

/// Refuses those that have nothing, and are or look like built-ins.
void refuse_built_ins(const Module& module, const ProgramOptions& options, Translation& out);
/// Warns of the others that have nothing. Modal keys must have been spliced.
void warn_of_empty_predicates(const Module& module, Translation& out);

}  // namespace spiketrace::logic::xlog
