#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "formats/file.h"
#include "formats/npy_header.h"

namespace spiketrace::formats {

bool is_npy(const InputFile& file);
bool is_npz(const InputFile& file);
/// The names of a .npz file's arrays.
std::vector<std::string> npz_arrays(const std::filesystem::path& path);

/// A NumPy array of booleans, integers or floats, or of records of them, in any byte order and
/// either axis order. float16 is read as float32.
class NpyFile {
 public:
  /// Reads the header of a .npy file, or of one array of a .npz file.
  explicit NpyFile(const std::filesystem::path& path, const std::string& member = "");

  const Dims& dims() const { return header_.dims; }
  /// Empty unless it holds records.
  std::vector<std::string> field_names() const;

  /// These refuse records, and a file that does not hold all that it claims.
  void require_whole() const;
  Tensor read() const;
  /// Entry `index` along the first axis. Unless the file is in Fortran order, only that is loaded.
  Tensor read_row(std::int64_t index);

  // As a table, whose rows lie along the first axis.
  std::int64_t row_numbers() const;
  /// Fewer than it claims if it is truncated.
  std::int64_t whole_rows() const;
  std::string truncation() const;
  std::vector<double> read_numbers(std::int64_t first_row, std::int64_t rows);

 private:
  /// Consecutive elements, from number `first` on.
  Tensor read_elements(std::int64_t first, const Dims& shape) const;
  bool is_transposed() const { return header_.is_fortran_order && dims().size() > 1; }
  std::uint64_t row_bytes() const;

  InputFile file_;
  NpyHeader header_;
  bool is_member_;
  std::optional<Tensor> whole_;
};

}  // namespace spiketrace::formats
