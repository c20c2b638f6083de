#pragma once

#include <cstdint>

#include "base/fail.h"

// Arithmetic that throws ValueError instead of wrapping. The lowest int64 counts as an overflow, so
// that every value can be negated.
namespace spiketrace::symbolic {

[[noreturn]] inline void overflow(std::int64_t a, char operation, std::int64_t b) {
  fail("the size {} {} {} overflows 64 bits; use smaller sizes", a, operation, b);
}

inline std::int64_t checked_add(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum) || sum == INT64_MIN) overflow(a, '+', b);
  return sum;
}

inline std::int64_t checked_multiply(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product == INT64_MIN) overflow(a, '*', b);
  return product;
}

/// Rounds downward. `b` is not 0.
inline std::int64_t floor_divide(std::int64_t a, std::int64_t b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

}  // namespace spiketrace::symbolic
