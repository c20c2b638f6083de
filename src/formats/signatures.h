#pragma once

#include <optional>
#include <string_view>

#include "formats/file.h"

namespace spiketrace::formats {

/// A well-known binary format that nothing here reads.
struct ForeignFormat {
  /// Such as "a gzip archive".
  std::string_view name;
  std::string_view remedy;
};

bool is_tar(const InputFile& file);

/// Tells one by its signature, so that a refusal can name it.
std::optional<ForeignFormat> foreign_format(const InputFile& file);

}  // namespace spiketrace::formats
