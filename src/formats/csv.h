#pragma once

#include <string>
#include <string_view>
#include <vector>

// The one CSV reader. It follows RFC 4180, but takes any separator, drops the blanks around a cell,
// and refuses no misplaced quote. Cells point into the text that they were cut from.
namespace spiketrace::formats {

struct CsvCell {
  bool is_quoted() const { return written.starts_with('"'); }
  /// Whether its opening quote has no closing one, or only a stray one on a later line. The cell
  /// has then taken in what follows it, and the reader must refuse it.
  bool has_open_quote() const;
  /// Without the quotes around it, and with each "" between them as ".
  std::string text() const;

  std::string_view written;
};

using CsvRow = std::vector<CsvCell>;

struct CsvDialect {
  /// A space stands for any run of blanks.
  char separator = ',';
  /// Whether quotes also guard a separator in the middle of a cell, as in ="1,5".
  bool quotes_open_anywhere = false;
};

/// Cuts the first row of `text`, and returns the text after it. Empty cells at the row's end are
/// dropped. A line feed ends the row, unless it is between quotes.
std::string_view cut_row(std::string_view text, CsvDialect dialect, CsvRow& row);

/// Whether `text` begins as "#N/A" or "#DIV/0!" do, which are cells and not comments.
bool is_spreadsheet_error(std::string_view text);

struct CsvTable {
  char separator = ',';
  std::vector<CsvRow> rows;
};

/// All rows but blank ones and comments, which begin with '#'. The separator is the first of tab,
/// semicolon and bar that cuts most of them, or else the comma.
CsvTable read_csv(std::string_view text);

}  // namespace spiketrace::formats
