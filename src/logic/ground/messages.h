#pragma once

#include "logic/syntax/translation.h"

namespace spiketrace::logic {

/// Adds one of clingo's messages about the translation's text to its errors or warnings, with the
/// places in the user's files.
void note_message(int code, const char* message, Translation& translation);

}  // namespace spiketrace::logic
