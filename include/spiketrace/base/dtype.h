#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace spiketrace {

/// The element type of a host array. A boolean takes one byte.
enum class DType {
  boolean,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float32,
  float64
};

/// NumPy's name for the type, such as "bool" or "float32".
std::string_view to_string(DType dtype);
DType parse_dtype(std::string_view name);
std::size_t size_of(DType dtype);

constexpr bool is_float(DType dtype) { return dtype == DType::float32 || dtype == DType::float64; }

template <class T>
  requires std::is_arithmetic_v<T>
constexpr DType dtype_of() {
  constexpr bool is_signed = std::is_signed_v<T>;
  if (std::is_same_v<T, bool>) return DType::boolean;
  if (std::is_same_v<T, float>) return DType::float32;
  if (std::is_same_v<T, double>) return DType::float64;
  if (sizeof(T) == 1) return is_signed ? DType::int8 : DType::uint8;
  if (sizeof(T) == 2) return is_signed ? DType::int16 : DType::uint16;
  if (sizeof(T) == 4) return is_signed ? DType::int32 : DType::uint32;
  return is_signed ? DType::int64 : DType::uint64;
}

}  // namespace spiketrace
