#include "formats/bytes.h"

#include <algorithm>
#include <cstring>
#include <vector>

namespace spiketrace::formats {

float widen_half(std::uint16_t bits) {
  const std::uint32_t exponent = (bits >> 10) & 31;
  const std::uint32_t fraction = bits & 1023;
  const std::uint32_t wide_exponent = exponent == 31 ? 255 : exponent - 15 + 127;
  const float magnitude = exponent == 0
                              ? static_cast<float>(fraction) * 0x1p-24F
                              : std::bit_cast<float>(wide_exponent << 23 | fraction << 13);
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

void widen_halves(std::span<const std::uint16_t> bits, std::span<double> values) {
  static const std::vector<float> kTable = [] {
    std::vector<float> table(1 << 16);
    for (std::size_t k = 0; k < table.size(); ++k) table[k] = widen_half(k);
    return table;
  }();
  const float* const table = kTable.data();
  std::ranges::transform(bits, values.begin(), [=](std::uint16_t half) { return table[half]; });
}

void swap_bytes(std::span<std::byte> elements, std::size_t width) {
  for (std::size_t at = 0; at < elements.size(); at += width) {
    std::ranges::reverse(elements.subspan(at, width));
  }
}

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  std::memcpy(&number, bytes.data(), std::min(bytes.size(), sizeof number));
  return number;
}

}  // namespace spiketrace::formats
