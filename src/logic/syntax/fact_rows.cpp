#include "logic/syntax/fact_rows.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "formats/csv.h"
#include "logic/syntax/terms.h"

namespace spiketrace::logic {
namespace {

bool is_blank(const FactCell& cell) { return cell.text.empty() && !cell.is_quoted; }

/// Gives each cell its position, and each decimal comma a point.
std::vector<FactRow> read_cells(const Source& source) {
  const formats::CsvTable table = formats::read_csv(source.text);
  std::vector<FactRow> rows;
  Position position{&source};
  std::string_view unread = source.text;
  for (const formats::CsvRow& cells : table.rows) {
    FactRow& row = rows.emplace_back();
    for (const formats::CsvCell& cell : cells) {
      const std::size_t distance = cell.written.data() - unread.data();
      position.advance(unread.substr(0, distance));
      unread.remove_prefix(distance);
      const std::string text = cell.text();
      std::string pointed = text;
      std::ranges::replace(pointed, ',', '.');
      const bool is_decimal = table.separator != ',' && parse_number(pointed);
      row.push_back({is_decimal ? pointed : text, position, cell.is_quoted()});
    }
  }
  return rows;
}

bool has_header(const std::vector<FactRow>& rows, const std::vector<std::string>& columns) {
  const auto is_named = [](const FactCell& cell, const std::string& name) {
    return strcasecmp(cell.text.c_str(), name.c_str()) == 0;
  };
  if (std::ranges::equal(rows[0], columns, is_named)) return true;
  const auto is_number = [](const FactCell& cell) { return parse_number(cell.text).has_value(); };
  if (rows.size() < 2 || std::ranges::any_of(rows[0], is_number)) return false;
  for (std::size_t k = 0; k < rows[0].size(); ++k) {
    if (std::all_of(rows.begin() + 1, rows.end(),
                    [&](const FactRow& row) { return k < row.size() && is_number(row[k]); }))
      return true;
  }
  return false;
}

}  // namespace

std::vector<FactRow> read_fact_rows(const Source& source, const std::vector<std::string>& columns,
                                    Translation& out) {
  std::vector<FactRow> rows = read_cells(source);
  if (rows.empty()) return rows;
  const auto first = std::ranges::find_if(rows, [](const FactRow& row) { return row.size() > 1; });
  if (first != rows.end() && rows.back().size() > 1) rows.erase(rows.begin(), first);
  if (has_header(rows, columns)) rows.erase(rows.begin());
  bool has_warned = false;
  for (const FactRow& row : rows) {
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
