#pragma once

#include <vector>

#include "logic/syntax/clingo.h"
#include "spiketrace/logic/program.h"

namespace spiketrace::logic {

/// The last `width` arguments of each atom, with the rows in order.
std::vector<std::vector<Cell>> sorted_rows(const std::vector<clingo::Symbol>& atoms,
                                           std::size_t width);

}  // namespace spiketrace::logic
