#pragma once

#include "logic/syntax/xlog_types.h"

namespace spiketrace::logic::xlog {

/// What stands after `is`, with the type of each part. Its variables are numbered by their places
/// in `term.variable_names()`.
Expression compile_expression(const Term& term, const VariableTypes& types);

}  // namespace spiketrace::logic::xlog
