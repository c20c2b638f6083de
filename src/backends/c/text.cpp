#include "backends/c/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>

#include "base/text.h"

namespace spiketrace::c {

std::string define_reals(DType dtype) {
  return dtype == DType::float32 ? "#define real float\n#define MATH(function) function##f\n"
                                 : "#define real double\n#define MATH(function) function\n";
}

std::string number(double value, DType dtype) {
  if (dtype == DType::float32 && std::isfinite(value))
    value = std::abs(value) > std::numeric_limits<float>::max() ? value * HUGE_VAL
                                                                : static_cast<float>(value);
  if (!std::isfinite(value))
    return std::isnan(value) ? "NAN" : value > 0 ? "INFINITY" : "-INFINITY";
  if (value == std::floor(value) && std::abs(value) < 0x1p31)
    return std::to_string(static_cast<std::int64_t>(value));
  std::string text = dtype == DType::float32 ? fmt::format("{}", static_cast<float>(value))
                                             : fmt::format("{}", value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return dtype == DType::float32 ? text + "f" : text;
}

std::string label(std::string_view name) {
  constexpr std::size_t kLongest = 40;
  std::string text(name.substr(0, kLongest));
  std::ranges::replace_if(
      text, [](unsigned char c) { return c >= 0x80 || std::isalnum(c) == 0; }, '_');
  return text;
}

std::string capitals(std::string name) {
  for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
  return name;
}

std::string loop(std::string_view index, std::int64_t count, const std::string& body) {
  return fmt::format("for (long {0} = 0; {0} < {1}; ++{0}) {{\n{2}}}\n", index, count, body);
}

std::string over_layout(const Strided& layout, const std::string& body) {
  std::string address = std::to_string(layout.offset);
  for (std::size_t axis = 0; axis < layout.dims.size(); ++axis)
    address += fmt::format(" + i{} * {}", axis, layout.strides[axis]);
  std::string text = fmt::format("const long at = {};\n{}++i;\n", address, body);
  for (std::size_t axis = layout.dims.size(); axis-- > 0;)
    text = loop(fmt::format("i{}", axis), layout.dims[axis], text);
  return "{\nlong i = 0;\n" + text + "}\n";
}

std::string indented(const std::string& code) {
  std::string text;
  std::int64_t depth = 0;
  for (const std::string& line : split(code, '\n')) {
    depth -= line.starts_with('}') ? 1 : 0;
    text += (line.empty() ? "" : std::string(2 * depth, ' ') + line) + "\n";
    depth += line.ends_with('{') ? 1 : 0;
  }
  return text;
}

}  // namespace spiketrace::c
