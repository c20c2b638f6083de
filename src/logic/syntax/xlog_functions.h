#pragma once

#include "logic/syntax/xlog_syntax.h"

namespace spiketrace::logic::xlog {

/// Replaces each call of a `func` by its value, as xlog does, so none may call itself. The body of
/// one that has a body goes before the `is` that calls it.
void expand_functions(Module& module, Translation& out);

}  // namespace spiketrace::logic::xlog
