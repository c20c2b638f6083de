#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/opcode.h"
#include "base/strided.h"
#include "exchange/int8/routine.h"

// Arithmetic in fixed point, written as C.
//
// A number is an integer, of which the last `fraction` bits come after the point. Whole numbers,
// such as spikes and counters, have none, and no number has more than the file's `fraction_bits`.
// Every result saturates at plus or minus kLimit, which is half of what int32_t holds. So the sum
// of two numbers always fits int32_t, and their product int64_t: nothing can wrap.
//
// Each row carries a bound on its magnitude. That picks the narrowest type for its array, and
// leaves the test for saturation out wherever it could never hold.
namespace spiketrace::exchange::int8 {

inline constexpr double kLimit = (1 << 30) - 1;

struct Fixed {
  Routine::Row row = -1;
  int fraction = 0;
  /// No entry's integer has a greater magnitude.
  double bound = kLimit;
  /// Each entry's integer is 0 or 1.
  bool is_binary = false;
};

/// To the nearest whole number, and halves upward, as the C does.
double rounded(double value);

class FixedPoint {
 public:
  /// The C calls functions whose names begin with `prefix`.
  FixedPoint(Routine& routine, std::string prefix, int fraction_bits)
      : routine_(routine), prefix_(std::move(prefix)), fraction_bits_(fraction_bits) {}

  /// Defines those of its functions that `code` calls. They set `prefix`_has_saturated[0].
  std::string definitions(const std::string& code) const;

  /// `values` are repeated to fill the width. They must be in range.
  Fixed constant(const std::vector<double>& values, std::int64_t width, int fraction);
  /// The same numbers, with at least as many bits after the point as before.
  Fixed with_fraction(Fixed x, int fraction);

  /// Negation, sums, extremes, comparisons and choices. Operands that meet have one fraction.
  Fixed apply(Opcode opcode, const std::vector<Fixed>& x);
  Fixed multiply(Fixed a, Fixed b);
  /// Factors keep up to 30 significant bits, since a leak of 0.999 needs more than a state has.
  /// They must be in range, and x may be a matrix's sums, of up to 62 bits.
  Fixed scale(Fixed x, const std::vector<double>& factors, std::int64_t width);
  /// Rounds towards zero, and saturates where b is 0. b has no more bits after the point than a.
  Fixed divide(Fixed a, Fixed b);

  /// As the graph's Op::view and Op::fold.
  Fixed view(Fixed x, const Strided& layout);
  Fixed fold(Opcode opcode, Fixed x, const Strided& layout, std::int64_t width);

 private:
  /// The row that `text` computes, held to the limit if `bound` passes it.
  Fixed result(const std::string& text, const std::vector<Fixed>& operands, int fraction,
               double bound);
  Fixed sum(Fixed a, char sign, Fixed b);
  /// The product of a and b, less so many of its last bits.
  Fixed shifted_product(Fixed a, Fixed b, int shift, int fraction);

  Routine& routine_;
  std::string prefix_;
  int fraction_bits_;
};

}  // namespace spiketrace::exchange::int8
