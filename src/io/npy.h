#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

#include "io/file.h"
#include "spiketrace/base/tensor.h"

namespace spiketrace::io {

bool is_npy(const InputFile& file);

/// A NumPy .npy file of booleans, integers or floats, in any byte order and either axis order.
/// float16 is read as float32.
class NpyFile {
 public:
  /// Reads the header, and checks that the file holds all that it claims.
  explicit NpyFile(const std::filesystem::path& path);

  const Dims& dims() const { return dims_; }
  Tensor read() const;
  /// Entry `index` along the first axis. Unless the file is in Fortran order, only that is loaded.
  Tensor read_row(std::int64_t index);

 private:
  void parse_header(std::string_view header);
  void parse_type(std::string_view type);
  /// Consecutive elements, from number `first` on.
  Tensor read_elements(std::int64_t first, const Dims& dims) const;

  InputFile file_;
  Dims dims_;
  /// As stored, where uint16 stands in for float16.
  DType dtype_ = DType::float32;
  bool half_ = false;
  bool big_endian_ = false;
  bool fortran_order_ = false;
  std::uint64_t data_offset_ = 0;
  std::optional<Tensor> whole_;
};

}  // namespace spiketrace::io
