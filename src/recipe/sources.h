#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "recipe/recipe.h"

namespace spiketrace::recipe {

/// The settings that the user gives, still as text.
struct Sources {
  void read_config(const std::filesystem::path& path);

  /// Whether the config or an override has `key`.
  bool sets(const std::string& key) const;
  bool overrides_rule() const;

  /// Layers `defaults`, what is `inherited` from a saved model, the config and the overrides, each
  /// above those before it, and checks the result. From here on a run works with typed fields.
  Recipe resolve(const formats::Settings& inherited = {}, Recipe defaults = {}) const;

  std::optional<std::string> config_file;
  formats::Settings config;
  /// From flags such as --epochs, or from Python.
  formats::Settings overrides;
  /// Where none of those gives one.
  std::int64_t default_window = kDefaultWindow;
};

}  // namespace spiketrace::recipe
