#pragma once

#include <cstdint>
#include <type_traits>

#include "base/fail.h"
#include "spiketrace/base/dtype.h"

namespace spiketrace {

/// Calls `function` with a zero of the C++ type that stores `dtype`. A boolean is read as a byte,
/// since other programs may keep any non-zero byte for true.
template <class Function>
decltype(auto) with_element_type(DType dtype, Function&& function) {
  switch (dtype) {
    case DType::boolean:
    case DType::uint8: return function(std::uint8_t{});
    case DType::int8: return function(std::int8_t{});
    case DType::int16: return function(std::int16_t{});
    case DType::uint16: return function(std::uint16_t{});
    case DType::int32: return function(std::int32_t{});
    case DType::uint32: return function(std::uint32_t{});
    case DType::int64: return function(std::int64_t{});
    case DType::uint64: return function(std::uint64_t{});
    case DType::float32: return function(float{});
    case DType::float64: return function(double{});
  }
  bug("a DType is one of its enumerators");
}

/// The same, for the two types that programs compute in.
template <class Function>
decltype(auto) with_real_type(DType dtype, Function&& function) {
  ensure(is_float(dtype), "programs compute in float32 or float64");
  return dtype == DType::float32 ? function(float{}) : function(double{});
}

}  // namespace spiketrace
