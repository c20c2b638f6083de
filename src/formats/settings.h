#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "spiketrace/base/source_location.h"

namespace spiketrace::formats {

/// One value of a recipe, as text. It has a line only if it comes from a config file.
struct Setting {
  std::string text;
  SourceLocation where;
};

/// Keyed by dotted path, such as "rule.window" or "model.layers.0.size".
using Settings = std::map<std::string, Setting>;

/// The text of a setting that is switched off.
inline constexpr const char* kNone = "none";

/// `base`, with each of `changes` in place of what it held.
Settings overlay(Settings base, const Settings& changes);
/// `settings`, less the keys that begin with `prefix`.
Settings without(Settings settings, std::string_view prefix);

/// The number that all of `text` spells.
std::optional<double> parse_number(std::string_view text);
std::optional<std::int64_t> parse_integer(std::string_view text);

}  // namespace spiketrace::formats
