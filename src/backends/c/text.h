#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "spiketrace/base/dtype.h"

// Small pieces of C99. Lines are not indented.
namespace spiketrace::c {

/// Defines the type `real`, and `MATH(exp)` as `exp` or `expf`. All generated code needs these.
std::string define_reals(DType dtype);
/// Takes them back, for a file that is included in another.
inline constexpr std::string_view kUndefineReals = "#undef real\n#undef MATH";

std::string number(double value, DType dtype);
/// "{1, 2, ...}", in lines.
std::string initializer(const std::vector<double>& values, DType dtype);
/// Runs `body`, which is whole lines, for each `index` from 0 to count - 1.
std::string loop(std::string_view index, std::int64_t count, const std::string& body);

}  // namespace spiketrace::c
