#pragma once

#include <filesystem>

#include "io/settings.h"

namespace spiketrace::io {

/// The settings of a TOML file, in lower case. Each table has an entry too, with no text, and
/// those of a list are numbered from 0.
Settings read_config(const std::filesystem::path& path);

}  // namespace spiketrace::io
