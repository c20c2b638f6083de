#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/file.h"
#include "spiketrace/base/tensor.h"

namespace spiketrace::formats {

/// How one number is stored.
struct NpyType {
  /// uint16 stands in for float16.
  DType dtype = DType::float32;
  bool is_half = false, is_big_endian = false;
};

struct NpyField {
  std::string name;
  NpyType type;
  std::uint64_t offset = 0;
};

struct NpyHeader {
  explicit NpyHeader(const InputFile& file);

  Dims dims;
  /// A plain array has one, with no name.
  std::vector<NpyField> fields;
  std::uint64_t element_bytes = 0, data_offset = 0;
  bool is_fortran_order = false;
};

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

}  // namespace spiketrace::formats
