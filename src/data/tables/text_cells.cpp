#include "data/tables/text_cells.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "data/tables/column_names.h"

namespace spiketrace::data {

std::string_view trimmed(std::string_view text, std::string_view padding) {
  text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
  return text.substr(0, text.find_last_not_of(padding) + 1);
}

void cut_cells(std::string_view line, char separator, formats::CsvRow& cells) {
  formats::cut_row(line, {.separator = separator, .quotes_open_anywhere = true}, cells);
  while (!cells.empty() && bare(cells.back()).empty()) cells.pop_back();
}

std::size_t written_width(std::string_view line, char separator, const formats::CsvRow& cells) {
  if (cells.empty() || separator == ' ') return cells.size();
  return cells.size() + std::count(cells.back().written.end(), line.end(), separator);
}

std::string_view bare(const formats::CsvCell& cell) {
  const bool has_quote = cell.is_quoted() || cell.written.ends_with('"');
  return has_quote ? trimmed(cell.written, " \t\"") : cell.written;
}

std::string cell_text(const formats::CsvCell& cell) {
  const bool has_doubled_quote = cell.is_quoted() && cell.written.find("\"\"") != std::string::npos;
  return std::string(has_doubled_quote ? trimmed(cell.text(), " \t") : bare(cell));
}

std::optional<double> cell_number(std::string_view cell) {
  constexpr std::size_t kLongestNumber = 64;
  if (cell.starts_with('+')) cell.remove_prefix(1);
  double value = 0;
  const auto is_whole_cell = [&](std::string_view text) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    return error == std::errc() && end == text.end();
  };
  if (is_whole_cell(cell)) return value;
  std::string plain = lower_case(std::string(cell.substr(0, kLongestNumber)));
  if (plain == "true" || plain == "false") return plain == "true" ? 1 : 0;
  std::ranges::replace(plain, ',', '.');
  return cell.size() <= kLongestNumber && is_whole_cell(plain) ? std::optional(value)
                                                               : std::nullopt;
}

bool is_date_or_time(std::string_view cell) {
  if (cell.find_first_of("0123456789") != 0 ||
      cell.find_first_not_of("0123456789-/.:,+ TZAPMUC") != std::string_view::npos)
    return false;
  const auto count = [&](char mark) { return std::ranges::count(cell, mark); };
  // 1.234.567 is a number with its thousands marked, and ends in three digits.
  const bool is_dotted = count('.') == 2 && count(',') == 0 && cell.size() - cell.rfind('.') != 4;
  return count(':') > 0 || count('-') == 2 || count('/') == 2 || is_dotted;
}

bool marks_missing_value(std::string_view cell) {
  return is_one_of(cell, {"NA", "N/A", "n/a", "<NA>", "NULL", "null", "None", "?", "-", "--"}) ||
         formats::is_spreadsheet_error(cell);
}

bool is_comment(std::string_view line) {
  return trimmed(line, " \t").find_first_of("#%") == 0 &&
         !formats::is_spreadsheet_error(trimmed(line, " \t"));
}

}  // namespace spiketrace::data
