#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "formats/hdf5_file.h"
#include "formats/numbers.h"

namespace spiketrace::formats {

/// An array of an HDF5 file, as columns of numbers: a list has one, a matrix its own, and a list of
/// records one for each field that is a number. It holds one block of rows at a time.
class Hdf5Table {
 public:
  /// With `is_transposed`, the rows of a matrix are taken as the table's columns.
  explicit Hdf5Table(Hdf5Array array, bool is_transposed = false);
  Hdf5Table(const Hdf5File& file, const std::string& path) : Hdf5Table(Hdf5Array(file, path)) {}
  /// Its `read`, as a function that owns it.
  static ColumnReader reader(Hdf5Table table);

  std::int64_t rows() const { return rows_; }
  /// 0 for an array of any other kind.
  std::size_t width() const { return columns_.size(); }
  /// Of the fields. Empty unless it holds records.
  const std::vector<std::string>& names() const { return names_; }
  /// Whether it holds h5py's booleans, which are read as 0 and 1.
  bool holds_booleans() const { return holds_booleans_; }

  /// A column from `row` to the end of its block. The view lasts until another block is asked for.
  Numbers read(std::size_t column, std::int64_t row);

 private:
  struct Column {
    DType type;
    /// In bytes, within a row.
    std::size_t offset;
  };

  void find_columns();
  void choose_blocks();
  void read_block(std::int64_t first, std::int64_t count);
  void read_ecf_chunk(std::int64_t first, std::int64_t count);

  Hdf5Array array_;
  /// The array's axis along which the table's rows follow one another.
  int row_axis_;
  /// Of an element, in memory.
  std::shared_ptr<const Hdf5Handle> type_;
  std::vector<Column> columns_;
  std::vector<std::string> names_;
  bool holds_booleans_ = false;
  bool is_ecf_ = false;
  std::int64_t rows_ = 0, row_bytes_ = 0, block_rows_ = 0;
  std::int64_t block_start_ = -1;
  std::vector<char> block_;
};

}  // namespace spiketrace::formats
