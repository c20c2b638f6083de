#pragma once

#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/file.h"
#include "formats/text.h"

namespace spiketrace::data {

/// A table that is read a row at a time: text, or a NumPy array.
class Rows {
 public:
  virtual ~Rows() = default;

  /// Moves to the next row. False at the end.
  virtual bool next() = 0;
  /// Nothing for a cell that holds no number.
  virtual std::optional<double> number(std::size_t column) const = 0;
  virtual std::string text(std::size_t column) const = 0;
  /// In bits, of the type that holds the column's numbers.
  virtual int precision(std::size_t /*column*/) const {
    return std::numeric_limits<double>::digits;
  }
  /// Such as "a.csv:12".
  virtual std::string place() const = 0;

  /// Refuses a cell that holds no finite number.
  double finite(std::size_t column) const;

  std::string file, format;
  std::size_t width = 0;
  /// In lower case. Empty if there is no header.
  std::vector<std::string> names;
  /// The title and comments above the first row, in lower case.
  std::string preamble;
  std::vector<std::string> warnings;
};

/// Whether `open_rows` is the reader for this file.
bool is_table(const formats::InputFile& file);
std::unique_ptr<Rows> open_rows(const std::filesystem::path& path);

/// Looks at up to `lookahead` lines of data to tell the layout.
std::unique_ptr<Rows> open_text_rows(std::string name, formats::Pull pull, std::size_t lookahead);
std::unique_ptr<Rows> open_array_rows(const std::filesystem::path& path);

}  // namespace spiketrace::data
