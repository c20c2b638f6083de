#pragma once

#include "logic/syntax/translation.h"

namespace spiketrace::logic {

/// Adds a program in eclingo's language, with those that it includes. Its text is changed only in
/// place, so that clingo's messages have the user's lines and columns.
void translate_lp(const Source& source, Translation& out);

}  // namespace spiketrace::logic
