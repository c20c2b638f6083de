#pragma once

#include "logic/syntax/xlog_syntax.h"

namespace spiketrace::logic::xlog {

// Each predicate that a body or a query reads must have something behind it: facts, rules,
// probabilities, or an entry among the options' facts.

std::set<std::string> defined_predicates(const Module& module);

/// Refuses those that have nothing, and are or look like built-ins.
void refuse_unknown_built_ins(const Module& module, const ProgramOptions& options,
                              Translation& out);
/// Warns of the others that have nothing. Modal keys must have been spliced.
void warn_of_empty_predicates(const Module& module, Translation& out);

/// ProbLog's other spellings of evidence, `evidence(hot())` and `evidence(hot, true)`, parse as
/// facts. They become constraints if the program has probabilities, and no rule reads them.
void apply_unread_evidence(Module& module, Translation& out);

}  // namespace spiketrace::logic::xlog
