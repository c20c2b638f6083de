#pragma once

#include <filesystem>

#include "formats/settings.h"

namespace spiketrace::formats {

/// The settings of a TOML file, in the letter case that `add_setting` gives them. Each table has an
/// entry too, with no text, and those of a list are numbered from 0.
Settings read_config(const std::filesystem::path& path);

/// Adds a setting in lower case, but for a value that is the user's own text: a file, an atom or
/// the path of a parameter. Refuses a key that is set already.
void add_setting(const std::string& key, Setting setting, Settings& settings);

/// TOML that reads as these settings, each of which must be in a table.
std::string to_toml(const Settings& settings);

}  // namespace spiketrace::formats
