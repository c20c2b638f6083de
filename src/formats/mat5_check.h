#pragma once

#include <cstddef>

#include "formats/file.h"

namespace spiketrace::formats {

inline constexpr std::size_t kMatHeaderBytes = 128;

/// Refuses a .mat file of version 5 to 7 that is truncated, or whose sizes or checksums are wrong.
/// libmatio trusts all of these: it would allocate whatever is claimed, and return wrong numbers.
void check_mat5(const InputFile& file);

}  // namespace spiketrace::formats
