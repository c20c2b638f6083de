#pragma once

#include <functional>

#include "logic/syntax/fact_rows.h"
#include "logic/syntax/lexer.h"

namespace spiketrace::logic {

/// A predicate's columns, for each arity that it is declared with.
using Declarations = std::function<std::vector<FactColumns>(const std::string& name)>;

/// The facts that the options give, from CSV files and from relations. In clingo's language, their
/// numbers must be its 32-bit integers.
std::vector<FactTable> given_facts(const ProgramOptions& options, Language language,
                                   const Declarations& declarations, Translation& out);

}  // namespace spiketrace::logic
