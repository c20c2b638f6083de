#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/strided.h"
#include "spiketrace/base/dtype.h"

// Small pieces of C99. Lines are not indented.
namespace spiketrace::c {

/// Defines the type `real`, and `MATH(exp)` as `exp` or `expf`. All generated code needs these.
std::string define_reals(DType dtype);
/// Takes them back, for a file that is included in another.
inline constexpr std::string_view kUndefineReals = "#undef real\n#undef MATH";

std::string number(double value, DType dtype);
/// Part of an identifier. Only the letters and digits of a user's name reach the code.
std::string label(std::string_view name);
/// For a macro's name.
std::string capitals(std::string name);

/// Runs `body`, which is whole lines, for each `index` from 0 to count - 1.
std::string loop(std::string_view index, std::int64_t count, const std::string& body);
/// Runs `body` for each entry of a layout, with its index as `i` and its address as `at`.
std::string over_layout(const Strided& layout, const std::string& body);

/// Indents each line by the braces that are open.
std::string indented(const std::string& code);

}  // namespace spiketrace::c
