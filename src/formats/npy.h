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

/// A zip archive of NumPy arrays.
class NpzFile {
 public:
  explicit NpzFile(const std::filesystem::path& path);

  const ZipArchive& archive() const { return archive_; }
  const std::vector<std::string>& names() const { return names_; }

 private:
  ZipArchive archive_;
  std::vector<std::string> names_;
};

/// Some rows of an array.
struct NpyNumbers {
  std::vector<double> values;
  /// Beside each value, the int64 that it stands for if that is too large for a double, and else 0.
  /// Empty if there is none.
  std::vector<std::int64_t> large_integers;
};

/// A NumPy array of booleans, integers or floats, or of records of them, in any byte order and
/// either axis order. float16 is read as float32.
class NpyFile {
 public:
  /// Reads the header of a .npy file, or of one array of a .npz file.
  explicit NpyFile(const std::filesystem::path& path);
  NpyFile(const NpzFile& archive, const std::string& name);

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
  NpyNumbers read_numbers(std::int64_t first_row, std::int64_t rows);
  /// In bits, of the value at `index` among those.
  int precision(std::size_t index) const;

 private:
  /// Consecutive elements, from number `first` on.
  Tensor read_elements(std::int64_t first, const Dims& shape) const;
  bool is_transposed() const { return header_.is_fortran_order && dims().size() > 1; }
  std::uint64_t row_bytes() const;

  InputFile file_;
  NpyHeader header_;
  bool is_member_ = false;
  std::optional<Tensor> whole_;
};

}  // namespace spiketrace::formats
