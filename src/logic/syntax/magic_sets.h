#pragma once

#include "logic/syntax/xlog_types.h"

namespace spiketrace::logic::xlog {

/// Rewrites the rules so that they derive only the rows that the queries can use, and notes in
/// `out` which predicates are then partial. Rules that no query needs are kept only if they can be
/// whole, and world views are to be listed. Returns why nothing was rewritten, or else null.
const char* apply_magic_sets(Module& module, std::vector<VariableTypes>& types, Translation& out);

}  // namespace spiketrace::logic::xlog
