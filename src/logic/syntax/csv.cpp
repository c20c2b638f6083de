#include "logic/syntax/csv.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "logic/syntax/terms.h"

namespace spiketrace::logic {
namespace {

bool is_blank(const CsvCell& cell) { return cell.text.empty() && !cell.is_quoted; }

std::vector<CsvRow> split_rows(const Source& source, char separator) {
  const std::string_view text = source.text;
  std::vector<CsvRow> rows;
  CsvRow row;
  std::size_t line_start = 0;
  int line = 1;
  const auto is_padding = [&](char c) {
    return c != separator && (c == ' ' || c == '\t' || c == '\r');
  };
  for (std::size_t at = 0; at <= text.size(); ++at) {
    while (at < text.size() && is_padding(text[at])) ++at;
    CsvCell& cell =
        row.emplace_back("", Position{&source, line, static_cast<int>(at - line_start + 1)},
                         text.substr(at).starts_with('"'));
    for (at += cell.is_quoted ? 1 : 0; cell.is_quoted && at < text.size(); ++at) {
      if (text[at] == '"') {
        ++at;
        if (!text.substr(at).starts_with('"')) break;
      }
      line += text[at] == '\n' ? 1 : 0;
      cell.text += text[at];
    }
    const std::size_t quoted = cell.text.size();
    for (; at < text.size() && text[at] != separator && text[at] != '\n'; ++at)
      cell.text += text[at];
    while (cell.text.size() > quoted && is_padding(cell.text.back())) cell.text.pop_back();
    if (at < text.size() && text[at] == separator) continue;
    while (!row.empty() && is_blank(row.back())) row.pop_back();
    if (!row.empty() && (!row[0].text.starts_with('#') || is_spreadsheet_error(row[0].text)))
      rows.push_back(row);
    row.clear();
    ++line;
    line_start = at + 1;
  }
  return rows;
}

/// By the separator that cuts the last row into most cells. A comma may be a decimal one.
std::vector<CsvRow> split_by_likeliest(const Source& source) {
  for (const char separator : {'\t', ';', '|'}) {
    if (source.text.find(separator) == std::string::npos) continue;
    std::vector<CsvRow> rows = split_rows(source, separator);
    const auto is_cut = [](const CsvRow& row) { return row.size() > 1; };
    if (2 * std::ranges::count_if(rows, is_cut) <= std::ssize(rows)) continue;
    for (CsvRow& row : rows) {
      for (CsvCell& cell : row) {
        std::string pointed = cell.text;
        std::ranges::replace(pointed, ',', '.');
        if (parse_number(pointed)) cell.text = pointed;
      }
    }
    return rows;
  }
  return split_rows(source, ',');
}

bool has_header(const std::vector<CsvRow>& rows, const std::vector<std::string>& columns) {
  const auto is_named = [](const CsvCell& cell, const std::string& name) {
    return strcasecmp(cell.text.c_str(), name.c_str()) == 0;
  };
  if (std::ranges::equal(rows[0], columns, is_named)) return true;
  const auto is_number = [](const CsvCell& cell) { return parse_number(cell.text).has_value(); };
  if (rows.size() < 2 || std::ranges::any_of(rows[0], is_number)) return false;
  for (std::size_t k = 0; k < rows[0].size(); ++k) {
    if (std::all_of(rows.begin() + 1, rows.end(),
                    [&](const CsvRow& row) { return k < row.size() && is_number(row[k]); }))
      return true;
  }
  return false;
}

}  // namespace

std::vector<CsvRow> read_csv(const Source& source, const std::vector<std::string>& columns,
                             Translation& out) {
  std::vector<CsvRow> rows = split_by_likeliest(source);
  if (rows.empty()) return rows;
  const auto first = std::ranges::find_if(rows, [](const CsvRow& row) { return row.size() > 1; });
  if (first != rows.end() && rows.back().size() > 1) rows.erase(rows.begin(), first);
  if (has_header(rows, columns)) rows.erase(rows.begin());
  bool has_warned = false;
  for (const CsvRow& row : rows) {
    const auto blank = std::ranges::find_if(row, is_blank);
    if (blank != row.end())
      out.error(blank->position, "this cell is empty; fill it, or write \"\" for empty text");
    for (std::size_t k = 0; k < std::min(row.size(), rows.back().size()); ++k) {
      const bool is_word = !row[k].is_quoted && !parse_number(row[k].text);
      if (is_word && is_spreadsheet_error(row[k].text))
        out.error(row[k].position, "this cell holds a spreadsheet's error; mend it");
      if (is_word && parse_number(rows.back()[k].text) && !std::exchange(has_warned, true))
        out.warnings.push_back(row[k].position.describe(
            "warning", "this is read as text, in a column that has numbers"));
    }
    if (row.size() != rows[0].size())
      out.error(row[0].position,
                fmt::format("this row has {} cells, and the first has {}; make them equal",
                            row.size(), rows[0].size()));
  }
  return rows;
}

}  // namespace spiketrace::logic
