#include "logic/syntax/fact_rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "formats/csv.h"
#include "logic/syntax/fact_header.h"
#include "logic/syntax/terms.h"

namespace spiketrace::logic {
namespace {

bool is_blank(const FactCell& cell) { return cell.text.empty() && !cell.is_quoted; }

/// Gives each cell its position, and each decimal comma a point.
std::vector<FactRow> read_cells(const Source& source, const formats::CsvTable& table,
                                Translation& out) {
  std::vector<FactRow> rows;
  rows.reserve(table.rows.size());
  Position position{&source};
  std::string_view unread = source.text;
  for (const formats::CsvRow& cells : table.rows) {
    FactRow& row = rows.emplace_back();
    row.reserve(cells.size());
    for (const formats::CsvCell& cell : cells) {
      const std::size_t distance = cell.written.data() - unread.data();
      position.advance(unread.substr(0, distance));
      unread.remove_prefix(distance);
      if (cell.has_open_quote())
        out.error(position, "this quote is not closed; close it, or remove it");
      const std::string text = cell.text();
      std::string pointed = text;
      std::ranges::replace(pointed, ',', '.');
      const bool is_decimal = table.separator != ',' && parse_number(pointed);
      row.push_back({is_decimal ? pointed : text, position, cell.is_quoted()});
    }
  }
  return rows;
}

/// The cells of the line above `row`, if that is a comment. NumPy writes its headers so.
FactRow comment_above(const FactRow& row, char separator) {
  const Position& below = row[0].position;
  if (below.line == 1) return {};
  std::string_view line = below.source->text;
  for (int skipped = 2; skipped < below.line; ++skipped) line.remove_prefix(line.find('\n') + 1);
  if (!line.starts_with('#')) return {};
  formats::CsvRow cells;
  formats::cut_row(line.substr(1), {separator}, cells);
  FactRow comment;
  for (const formats::CsvCell& cell : cells)
    comment.push_back({cell.text(), {below.source, below.line - 1}});
  return comment;
}

/// A title is rows of one cell, above rows of more. Returns where it was.
std::optional<Position> remove_title(std::vector<FactRow>& rows) {
  const auto first = std::ranges::find_if(rows, [](const FactRow& row) { return row.size() > 1; });
  if (first == rows.begin() || rows.back().size() == 1) return std::nullopt;
  const Position title = rows[0][0].position;
  rows.erase(rows.begin(), first);
  return title;
}

std::vector<std::string> sorted_texts(const FactRow& row) {
  std::vector<std::string> texts(row.size());
  std::ranges::transform(row, texts.begin(), &FactCell::text);
  std::ranges::sort(texts);
  return texts;
}

}  // namespace

FactColumns columns_for(std::size_t cells, const std::vector<FactColumns>& declared) {
  for (const FactColumns& columns : declared) {
    if (columns.types.size() == cells || declared.size() == 1) return columns;
  }
  return {};
}

std::vector<FactRow> read_fact_rows(const Source& source, const std::vector<FactColumns>& declared,
                                    Translation& out) {
  const formats::CsvTable table = formats::read_csv(source.text);
  std::vector<FactRow> rows = read_cells(source, table, out);
  out.throw_errors();
  if (rows.empty()) return rows;
  const std::optional<Position> title = remove_title(rows);
  const FactColumns columns = columns_for(rows[0].size(), declared);
  const std::vector<std::string> first_words = sorted_texts(rows[0]);
  const std::size_t rows_before = rows.size();
  const bool has_header = take_header(rows, comment_above(rows[0], table.separator), columns, out);
  if (title && !has_header)
    out.warn(*title, "this row is taken for a title and left out; begin it with '#' to say so");
  bool has_warned = false;
  for (const FactRow& row : rows) {
    if (rows.size() < rows_before && row.size() > 1 && sorted_texts(row) == first_words)
      out.error(row[0].position,
                "this row repeats the header, as in joined files; give each file by itself");
    const auto blank = std::ranges::find_if(row, is_blank);
    if (blank != row.end())
      out.error(blank->position, "this cell is empty; fill it, or write \"\" for empty text");
    for (std::size_t k = 0; k < std::min(row.size(), rows.back().size()); ++k) {
      const bool is_word = !row[k].is_quoted && !parse_number(row[k].text);
      if (is_word && formats::is_spreadsheet_error(row[k].text))
        out.error(row[k].position, "this cell holds a spreadsheet's error; mend it");
      if (is_word && !columns.holds_text(k) && parse_number(rows.back()[k].text) &&
          !std::exchange(has_warned, true))
        out.warn(row[k].position, "this is read as text, in a column that has numbers");
    }
    if (row.size() != rows[0].size())
      out.error(row[0].position,
                fmt::format("this row has {} cells, and the first has {}; make them equal",
                            row.size(), rows[0].size()));
  }
  return rows;
}

}  // namespace spiketrace::logic
