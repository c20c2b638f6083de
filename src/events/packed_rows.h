#pragma once

#include <cstring>
#include <span>
#include <vector>

#include "events/kernels.h"

namespace spiketrace {

/// Adds the positions of the set bits in a row that `bitpack` made.
inline void append_set_bits(std::span<const std::uint32_t> packed, std::vector<Word>& spare,
                            std::vector<std::uint32_t>& ids) {
  if (packed.empty()) return;
  spare.resize((packed.size() + 1) / 2);
  spare.back() = 0;
  std::memcpy(spare.data(), packed.data(), packed.size_bytes());
  const BitKernels& kernels = bit_kernels();
  const std::int64_t before = std::ssize(ids), words = std::ssize(spare),
                     count = kernels.count(spare.data(), words);
  ids.resize(before + count + kCompactSlack);
  kernels.compact(spare.data(), words, static_cast<double>(count) / words, &ids[before]);
  ids.resize(before + count);
}

}  // namespace spiketrace
