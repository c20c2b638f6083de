#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "formats/file.h"
#include "spiketrace/base/tensor.h"

namespace spiketrace::formats {

/// Whether the file has the signature of HDF5.
bool is_hdf5(const InputFile& file);

/// An open object of the HDF5 library.
class Hdf5Handle;

/// An HDF5 file, open for reading. Every failure is a FileError that names it.
class Hdf5File {
 public:
  explicit Hdf5File(const std::filesystem::path& path);

  const std::string& name() const { return name_; }
  bool has(const std::string& path) const;
  /// The names in a group, sorted.
  std::vector<std::string> members(const std::string& group) const;
  bool is_group(const std::string& path) const;
  bool is_array(const std::string& path) const;
  /// An attribute of the file, if it is there and holds one text.
  std::optional<std::string> text_attribute(const std::string& key) const;
  const Hdf5Handle& handle() const { return *handle_; }

 private:
  std::string name_;
  std::shared_ptr<const Hdf5Handle> handle_;
};

/// Variable-length arrays as their file has them. The library serves one thread at a time, so they
/// are widened apart from it.
class Hdf5Rows {
 public:
  struct Stored;
  explicit Hdf5Rows(std::shared_ptr<const Stored> stored) : stored_(std::move(stored)) {}

  /// Replaces `numbers` with those of one row.
  void widen(std::int64_t row, std::vector<double>& numbers) const;

 private:
  std::shared_ptr<const Stored> stored_;
};

/// One of a file's arrays, of text, or of integers or floats of any width.
class Hdf5Array {
 public:
  Hdf5Array(const Hdf5File& file, const std::string& path);
  /// Of one that is open. `name` is for messages.
  Hdf5Array(std::shared_ptr<const Hdf5Handle> handle, std::string name);

  const Dims& dims() const { return dims_; }
  /// The whole array, as float64.
  Tensor read() const;
  bool holds_text() const;
  std::vector<std::string> read_texts(std::int64_t most) const;
  /// Some entries of a list of variable-length arrays.
  Hdf5Rows read_rows(std::int64_t first, std::int64_t count) const;
  /// In bits, of the numbers that `read_rows` gives.
  int row_precision() const;

 private:
  friend class Hdf5Table;

  void read_dims();

  std::string name_;
  std::shared_ptr<const Hdf5Handle> handle_;
  Dims dims_;
};

}  // namespace spiketrace::formats
