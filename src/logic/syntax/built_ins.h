#pragma once

#include <string_view>

// Predicates that other systems supply and we do not. Read as ordinary predicates they would be
// empty, and the answer wrong. A signature is such as "member/2".
namespace spiketrace::logic {

/// xlog's list and meta built-ins, and the names that it reserves.
bool is_xlog_built_in(std::string_view signature);
/// Those of ProbLog, and the common ones of Prolog's libraries.
bool is_prolog_built_in(std::string_view signature);

}  // namespace spiketrace::logic
