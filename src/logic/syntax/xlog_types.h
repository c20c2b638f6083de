#pragma once

#include "logic/syntax/xlog_syntax.h"

namespace spiketrace::logic::xlog {

/// A clause's variables. One that nothing gives a type has "".
using VariableTypes = std::map<std::string, std::string>;

/// Splices the keys of modal atoms, checks all types, and converts each number to its column's.
/// Returns the types of each clause's variables.
std::vector<VariableTypes> check_types(Module& module, Translation& out);

bool is_integer_type(std::string_view type);
bool is_real_type(std::string_view type);
/// `number` as a value of `type`, if that can hold it. Only a real is rounded, to f32.
std::optional<Number> as_type(const Number& number, std::string_view type);

}  // namespace spiketrace::logic::xlog
