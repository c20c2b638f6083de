#include "logic/syntax/number_types.h"

#include <fmt/core.h>

#include <cmath>

namespace spiketrace::logic {

bool is_integer_type(std::string_view type) {
  return type == "u32" || type == "u64" || type == "i32" || type == "i64";
}

bool is_real_type(std::string_view type) { return type == "f32" || type == "f64"; }

std::optional<Number> as_type(const Number& number, std::string_view type) {
  if (is_real_type(type)) {
    const double real = to_real(number);
    const double rounded = type == "f32" ? widened(static_cast<float>(real)) : real;
    return std::isfinite(rounded) == std::isfinite(real) ? std::optional<Number>(rounded)
                                                         : std::nullopt;
  }
  const auto* whole = std::get_if<__int128>(&number);
  const bool fits = is_integer_type(type) && whole != nullptr && wrapped(*whole, type) == *whole;
  return fits ? std::optional(number) : std::nullopt;
}

__int128 wrapped(unsigned __int128 bits, std::string_view type) {
  if (type == "u32") return static_cast<std::uint32_t>(bits);
  if (type == "i32") return static_cast<std::int32_t>(bits);
  if (type == "u64") return static_cast<std::uint64_t>(bits);
  return static_cast<std::int64_t>(bits);
}

double widened(float real) { return *parse_real(fmt::format("{}", real)); }

}  // namespace spiketrace::logic
