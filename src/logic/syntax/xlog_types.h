#pragma once

#include "logic/syntax/xlog_syntax.h"

namespace spiketrace::logic::xlog {

/// A clause's variables. One that nothing gives a type has "".
using VariableTypes = std::map<std::string, std::string>;

/// Splices the keys of modal atoms, checks all types, and converts each number to its column's.
/// Returns the types of each clause's variables.
std::vector<VariableTypes> check_types(Module& module, Translation& out);

}  // namespace spiketrace::logic::xlog
