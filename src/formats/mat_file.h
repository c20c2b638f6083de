#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "formats/file.h"
#include "formats/numbers.h"
#include "spiketrace/base/tensor.h"

// MATLAB's .mat files. Versions 5 to 7 are one format, and version 7.3 is HDF5.
namespace spiketrace::formats {

/// A variable, a field or a cell. Its numbers are read only when they are asked for.
struct MatValue {
  /// `other` is text, an object, or a sparse or complex matrix.
  enum class Kind : std::uint8_t { numbers, cells, structs, other };

  std::int64_t size() const;
  /// Whether it is a row or a column. An empty array is a vector too.
  bool is_vector() const {
    return size() == 0 || (dims.size() == 2 && (dims[0] == 1 || dims[1] == 1));
  }
  /// Of one entry in an array of structs.
  std::span<const MatValue> fields(std::int64_t index) const;
  /// Of a vector.
  ColumnReader entries() const { return columns(dims[0] != 1); }

  /// Empty for a cell.
  std::string name;
  Kind kind = Kind::numbers;
  Dims dims{0, 0};
  /// The cells, or each struct's fields in turn.
  std::vector<MatValue> parts;
  /// Reads the columns of a matrix of numbers; or, unless `is_upright`, its rows as if they were
  /// columns.
  std::function<ColumnReader(bool is_upright)> columns = [](bool) { return ColumnReader(); };
};

bool is_mat(const InputFile& file);

/// The file's variables.
std::vector<MatValue> read_mat(const std::filesystem::path& path);

/// Through libmatio, which loads a variable whole.
std::vector<MatValue> read_mat5(const InputFile& file);
/// In constant memory.
std::vector<MatValue> read_mat73(const InputFile& file);

}  // namespace spiketrace::formats
