#include "backends/c/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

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

std::string initializer(const std::vector<double>& values, DType dtype) {
  constexpr std::size_t kInLine = 6;
  if (std::ranges::count(values, 0) == std::ssize(values)) return "{0}";
  std::string text = "{";
  for (std::size_t k = 0; k < values.size(); ++k)
    text += (k % kInLine == 0 ? "\n" : " ") + number(values[k], dtype) + ",";
  return text + "\n}";
}

std::string loop(std::string_view index, std::int64_t count, const std::string& body) {
  return fmt::format("for (long {0} = 0; {0} < {1}; ++{0}) {{\n{2}}}\n", index, count, body);
}

}  // namespace spiketrace::c
