#pragma once

#include <filesystem>

#include "formats/file.h"
#include "spiketrace/base/snapshot.h"

namespace spiketrace::formats {

/// Whether the file begins as a safetensors file does.
bool is_safetensors(const InputFile& file);

/// The text is the file's `__metadata__`. The same content always gives the same bytes.
void write_safetensors(const std::filesystem::path& path, const Snapshot& content);
Snapshot read_safetensors(const std::filesystem::path& path);

}  // namespace spiketrace::formats
