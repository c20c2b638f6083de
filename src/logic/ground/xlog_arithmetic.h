#pragma once

#include <span>

#include "logic/syntax/expression.h"

namespace spiketrace::logic::xlog {

struct Evaluation {
  Number value;
  /// What the user should be told about a wrapped integer, if anything.
  std::string warning;
};

/// Integers are computed in 64 bits, and may be negative whatever their types. xlog instead wraps
/// each step within its type, so that 3 - 5 is 4294967294 in u32. Where the two differ, its result
/// is taken if `as_xlog`, or if only that fits the formula's type.
Evaluation evaluate(const Formula& formula, std::span<const clingo::Symbol> variables,
                    bool as_xlog);

}  // namespace spiketrace::logic::xlog
