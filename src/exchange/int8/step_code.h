#pragma once

#include <string>

#include "backends/c/arrays.h"
#include "graph/step.h"

namespace spiketrace::exchange::int8 {

/// How many bits come after the point.
struct Fractions {
  /// In an output, and in all that is not a whole number.
  int inside = 16;
  int input = 0;
};

/// The parts of a C file that takes a step in integers.
struct StepCode {
  c::Arrays arrays;
  /// For file scope, after the arrays.
  std::string functions;
  /// Statements that begin a sequence.
  std::string reset;
  /// Statements that fill `int32_t* output` from `const int16_t* input`.
  std::string step;
};

/// Translates a frozen step, or refuses the first operation or constant that has no such form.
/// Names begin with `prefix`, and `prefix`_has_saturated[0] is set by a result out of range.
StepCode translate(const Step& step, const std::string& prefix, Fractions fractions);

}  // namespace spiketrace::exchange::int8
