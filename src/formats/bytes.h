#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace spiketrace::formats {

static_assert(std::endian::native == std::endian::little,
              "the readers assume a little-endian host");

/// The value of an IEEE 754 half-precision number.
float widen_half(std::uint16_t bits);
/// The same for many, from a table.
void widen_halves(std::span<const std::uint16_t> bits, std::span<double> values);

/// In bits, of an IEEE 754 number of so many bytes, once it is read as a double.
constexpr int float_precision(std::size_t bytes) {
  if (bytes == 2) return 11;
  return bytes == 4 ? 24 : 53;
}

/// Turns big-endian elements of `width` bytes into the host's.
void swap_bytes(std::span<std::byte> elements, std::size_t width);

/// A number of `T`'s size from unaligned little-endian bytes.
template <class T>
T load_bytes(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <class T>
T load_bytes(std::string_view bytes) {
  return load_bytes<T>(&bytes.front());
}

/// An unsigned number of up to eight bytes.
std::uint64_t little_endian(std::string_view bytes);

}  // namespace spiketrace::formats
