#pragma once

#include <limits>
#include <string_view>

namespace spiketrace {

/// The numbers that a setting may take, and how to say so.
struct Range {
  double lowest;
  double highest;
  std::string_view wording;
};

inline constexpr double kLargest = std::numeric_limits<double>::max();
inline constexpr double kJustAboveZero = std::numeric_limits<double>::min();
inline constexpr Range kAnyNumber{-kLargest, kLargest, "of any sign"};
inline constexpr Range kPositive{kJustAboveZero, kLargest, "above 0"};
inline constexpr Range kNotNegative{0, kLargest, "of 0 or more"};
inline constexpr Range kOneOrMore{1, kLargest, "of 1 or more"};
inline constexpr Range kBelowOne{0, 1 - 0x1p-53, "from 0 up to, but not including, 1"};
inline constexpr Range kCount{1, 1 << 24, "from 1 to 16777216"};

}  // namespace spiketrace
