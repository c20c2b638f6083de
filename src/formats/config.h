#pragma once

#include <filesystem>

#include "formats/settings.h"

namespace spiketrace::formats {

/// The settings of a TOML file, in lower case but for the paths under the key `match`. Each table
/// has an entry too, with no text, and those of a list are numbered from 0.
Settings read_config(const std::filesystem::path& path);

/// TOML that reads as these settings, each of which must be in a table.
std::string to_toml(const Settings& settings);

}  // namespace spiketrace::formats
