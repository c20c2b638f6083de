#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace spiketrace {

/// Threads share a long row in pieces of this many entries.
inline constexpr std::int64_t kPieceBits = 1 << 17;

/// Adds the positions of the set bits in a row that `bitpack` made.
void append_set_bits(std::span<const std::uint32_t> packed, std::vector<std::uint32_t>& ids);

}  // namespace spiketrace
