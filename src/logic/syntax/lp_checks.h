#pragma once

#include "logic/syntax/lexer.h"

// What must hold of any text of the user's before clingo may read it.
namespace spiketrace::logic {

/// Refuses what we give no meaning, numbers that clingo would wrap, and terms so deep that it would
/// overflow its stack on them.
void check_for_clingo(Tokens tokens, Translation& out);

/// Whether they are a name, with any '-' before it and any arguments after it.
bool is_one_atom(Tokens tokens);

}  // namespace spiketrace::logic
