#include "formats/csv.h"

#include <algorithm>
#include <utility>

namespace spiketrace::formats {
namespace {

bool is_padding(char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; }

/// Where the cell that begins at `start` ends: at a separator, a line feed or the end of the text.
std::size_t end_of_cell(std::string_view text, std::size_t start, CsvDialect dialect) {
  const char other_separator = dialect.separator == ' ' ? '\t' : dialect.separator;
  // A quote opens at the cell's start, or straight after one has closed, which makes a "".
  std::size_t may_open_at = start;
  for (std::size_t at = start; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == dialect.separator || letter == other_separator || letter == '\n') return at;
    if (letter != '"' || (at != may_open_at && !dialect.quotes_open_anywhere)) continue;
    at = text.find('"', at + 1);
    if (at == std::string_view::npos) break;
    may_open_at = at + 1;
  }
  return text.size();
}

std::vector<CsvRow> cut_rows(std::string_view text, char separator) {
  std::vector<CsvRow> rows;
  for (CsvRow row; !text.empty();) {
    // A quote in a comment opens nothing.
    if (text.starts_with('#') && !is_spreadsheet_error(text)) {
      text.remove_prefix(std::min(text.find('\n'), text.size()));
      continue;
    }
    text = cut_row(text, {separator}, row);
    if (row.empty()) continue;
    const std::string first = row[0].text();
    if (!first.starts_with('#') || is_spreadsheet_error(first) || row[0].has_open_quote())
      rows.push_back(row);
  }
  return rows;
}

}  // namespace

bool CsvCell::has_open_quote() const {
  const bool spans_lines = written.find('\n') != std::string_view::npos;
  return is_quoted() &&
         (written.find('"', 1) == std::string_view::npos ||
          (spans_lines && (!written.ends_with('"') || std::ranges::count(written, '"') % 2 == 1)));
}

std::string CsvCell::text() const {
  std::string plain;
  std::string_view rest = written;
  while (rest.starts_with('"')) {
    const std::size_t close = std::min(rest.find('"', 1), rest.size());
    plain += rest.substr(1, close - 1);
    rest.remove_prefix(std::min(close + 1, rest.size()));
    if (rest.starts_with('"')) plain += '"';
  }
  return plain += rest;
}

std::string_view cut_row(std::string_view text, CsvDialect dialect, CsvRow& row) {
  const bool joins_blanks = dialect.separator == ' ';
  const auto is_skipped = [&](char letter) {
    return is_padding(letter) && (joins_blanks || letter != dialect.separator);
  };
  row.clear();
  std::size_t start = 0;
  for (bool has_more = true; has_more;) {
    while (start < text.size() && is_skipped(text[start])) ++start;
    const std::size_t end = end_of_cell(text, start, dialect);
    std::string_view cell(text.data() + start, end - start);
    while (!cell.empty() && is_padding(cell.back())) cell.remove_suffix(1);
    row.push_back({cell});
    has_more = end < text.size() && text[end] != '\n';
    start = std::min(end + 1, text.size());
  }
  while (!row.empty() && row.back().written.empty()) row.pop_back();
  return text.substr(start);
}

bool is_spreadsheet_error(std::string_view text) {
  if (text.starts_with("#N/A")) return true;
  if (!text.starts_with('#') || text.size() <= 4 || text[1] == '!') return false;
  const std::size_t end = text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ/0", 1);
  return end != std::string_view::npos && (text[end] == '!' || text[end] == '?');
}

CsvTable read_csv(std::string_view text) {
  // The comma comes last, since it may be a decimal one.
  for (const char separator : {'\t', ';', '|'}) {
    if (text.find(separator) == std::string_view::npos) continue;
    std::vector<CsvRow> rows = cut_rows(text, separator);
    const auto is_cut = [](const CsvRow& row) { return row.size() > 1; };
    if (2 * std::ranges::count_if(rows, is_cut) > std::ssize(rows))
      return {separator, std::move(rows)};
  }
  return {',', cut_rows(text, ',')};
}

}  // namespace spiketrace::formats
