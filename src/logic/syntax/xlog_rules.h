#pragma once

#include "logic/syntax/xlog_types.h"

namespace spiketrace::logic::xlog {

enum class Reading : std::uint8_t { epistemic, single_faeel, single_g91 };

/// Checks that the clauses are safe, and writes them and the queries for clingo. Arithmetic is
/// left to the calls of xlog_calls.h.
void translate_rules(const Module& module, const std::vector<VariableTypes>& types, Reading reading,
                     Translation& out);

}  // namespace spiketrace::logic::xlog
