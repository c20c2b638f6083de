#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "logic/syntax/clingo.h"

namespace spiketrace::logic::xlog {

/// The solutions of one of syntax/built_ins.h, each as `solution(...)` of all its arguments.
/// `given` has those that `mode` marks as bound. There are none if a list is not one.
std::vector<clingo::Symbol> solve_built_in(std::string_view name, std::string_view mode,
                                           std::span<const clingo::Symbol> given);

}  // namespace spiketrace::logic::xlog
