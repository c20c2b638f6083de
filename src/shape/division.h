#pragma once

#include "shape/polynomial.h"

namespace spiketrace::symbolic {

/// a // b, rounded downward. Every rewrite is exact wherever b is not 0.
Polynomial quotient(const Polynomial& a, const Polynomial& b);

inline Polynomial remainder(const Polynomial& a, const Polynomial& b) {
  return a - b * quotient(a, b);
}

}  // namespace spiketrace::symbolic
