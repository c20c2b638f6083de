#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/file.h"
#include "formats/text.h"

namespace spiketrace::data {

/// How many of a file's first rows show its layout, and what its columns hold.
inline constexpr std::size_t kRowsOfEvidence = 64;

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
  /// A column's cells in the first rows. It is for use before `next`.
  virtual std::vector<std::string> peek(std::size_t column) = 0;

  /// Refuses a cell that holds no finite number.
  double finite(std::size_t column) const;
  void set_header(const std::vector<std::string>& written);
  /// Its heading, or else such as "column 3".
  std::string shown_name(std::size_t column) const;

  std::string file, format;
  std::size_t width = 0;
  /// The header as it is written, in UTF-8. Empty if there is none.
  std::vector<std::string> headings;
  /// The same in lower case, and with a time's unit from a row of units.
  std::vector<std::string> names;
  /// The header stands in a comment, say, and so may be prose.
  bool is_header_doubtful = false;
  std::optional<std::int64_t> units_line;
  /// The title and comments above the first row, in lower case.
  std::string preamble;
  std::vector<std::string> warnings;
};

enum class TextKind : std::uint8_t {
  /// A file whose rows hold numbers, or whose header names a label.
  data,
  /// The same, or a list of words.
  labels,
  /// As data, but nothing past the first row is waited for.
  stream
};

/// Whether `open_rows` is the reader for this file.
bool is_table(const formats::InputFile& file);
std::unique_ptr<Rows> open_rows(const std::filesystem::path& path, TextKind kind = TextKind::data);

std::unique_ptr<Rows> open_text_rows(std::string name, formats::Pull pull, TextKind kind);
std::unique_ptr<Rows> open_array_rows(const std::filesystem::path& path);

}  // namespace spiketrace::data
