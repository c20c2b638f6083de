#pragma once

#include <string_view>

#include "shape/formula.h"
#include "shape/polynomial.h"

// Python's syntax and precedence for integers, names, + - * // % **, comparisons (chained too),
// and, or, not, True and False, with the calls min, max and CeilToInt. Bad text is a ValueError.
namespace spiketrace::symbolic {

Polynomial parse_size(std::string_view text);
Formula parse_condition(std::string_view text);

}  // namespace spiketrace::symbolic
