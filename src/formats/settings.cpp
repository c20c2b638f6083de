#include "formats/settings.h"

#include <charconv>
#include <cmath>

namespace spiketrace::formats {
namespace {

template <class Number>
std::optional<Number> parse(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

}  // namespace

Settings overlay(Settings base, const Settings& changes) {
  for (const auto& [key, setting] : changes) base[key] = setting;
  return base;
}

Settings without(Settings settings, std::string_view prefix) {
  std::erase_if(settings, [&](const auto& entry) { return entry.first.starts_with(prefix); });
  return settings;
}

std::optional<double> parse_number(std::string_view text) { return parse<double>(text); }

std::optional<std::int64_t> parse_integer(std::string_view text) {
  if (const auto integer = parse<std::int64_t>(text)) return integer;
  const std::optional<double> number = parse_number(text);  // Such as 1e+06.
  if (!number || *number != std::floor(*number) || std::abs(*number) > 0x1p53) return std::nullopt;
  return static_cast<std::int64_t>(*number);
}

}  // namespace spiketrace::formats
