#pragma once

#include <string>

#include "shape/formula.h"
#include "shape/polynomial.h"

namespace spiketrace::symbolic {

/// Python syntax, which parses back to the same normal form.
std::string print(const Polynomial& polynomial);
std::string print(const Formula& formula);

}  // namespace spiketrace::symbolic
