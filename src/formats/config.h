#pragma once

#include <filesystem>

#include "formats/settings.h"

namespace spiketrace::formats {

/// The settings of a TOML file, in lower case. Each table has an entry too, with no text, and
/// those of a list are numbered from 0.
Settings read_config(const std::filesystem::path& path);

}  // namespace spiketrace::formats
