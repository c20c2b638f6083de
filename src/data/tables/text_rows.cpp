// Finds the table in a text as people save it. The first lines vote on the separator and the width,
// by which cut makes numbers of most cells. What stands above the first such row is a title,
// comments, a header or a row of units.

#include <algorithm>
#include <charconv>
#include <deque>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "base/text.h"
#include "data/tables/column_names.h"
#include "data/tables/rows.h"
#include "formats/byte_stream.h"
#include "formats/csv.h"
#include "formats/lines.h"

namespace spiketrace::data {
namespace {

using formats::CsvCell;
using formats::CsvRow;

std::string_view trimmed(std::string_view text, std::string_view padding) {
  text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
  return text.substr(0, text.find_last_not_of(padding) + 1);
}

/// A cell's text with no blank or quote at either end, which takes no copy.
std::string_view bare(const CsvCell& cell) {
  const bool has_quote = cell.is_quoted() || cell.written.ends_with('"');
  return has_quote ? trimmed(cell.written, " \t\"") : cell.written;
}

/// A row is one line, so that a stray quote cannot hold up a live stream.
void cut_cells(std::string_view line, char separator, CsvRow& cells) {
  formats::cut_row(line, {.separator = separator, .quotes_open_anywhere = true}, cells);
  while (!cells.empty() && bare(cells.back()).empty()) cells.pop_back();
}

/// A comma that is left in a cell is a decimal one.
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

std::size_t count_numbers(const CsvRow& cells) {
  return std::ranges::count_if(
      cells, [](const CsvCell& cell) { return cell_number(bare(cell)).has_value(); });
}

bool is_comment(std::string_view line) {
  return trimmed(line, " \t").find_first_of("#%") == 0 &&
         !is_spreadsheet_error(trimmed(line, " \t"));
}

/// A row of these under the header is no second header.
bool is_unit(const CsvCell& cell) {
  const std::string word = words_of(bare(cell))[0];
  return microseconds_in(word) || is_one_of(word, {"", "px", "pixel", "pixels"});
}

/// How a line of data is cut.
struct Layout {
  char separator = ',';
  std::size_t width = 0;

  bool operator==(const Layout&) const = default;
};

/// Nothing for a line that is mostly not numbers. A date and a label may stand beside one number.
std::optional<Layout> layout_of_line(std::string_view line) {
  if (is_comment(line)) return std::nullopt;
  CsvRow cells;
  std::optional<Layout> best;
  std::size_t fewest_words = std::numeric_limits<std::size_t>::max();
  for (const char separator : {';', '|', '\t', ',', ' '}) {
    if (separator != ',' && trimmed(line, " \t").find(separator) == std::string_view::npos)
      continue;
    cut_cells(line, separator, cells);
    const std::size_t numbers = count_numbers(cells), words = cells.size() - numbers;
    if (numbers == 0 || words > (separator == ' ' ? numbers / 2 : numbers + 1) ||
        words >= fewest_words)
      continue;
    best = {separator, cells.size()};
    fewest_words = words;
  }
  return best;
}

class TextRows final : public Rows {
 public:
  TextRows(std::string name, formats::Pull pull, std::size_t lookahead)
      : lines_(name, std::move(pull)) {
    file = std::move(name);
    format = "text";
    const std::vector<std::optional<Layout>> layouts = look_ahead(lookahead);
    if (std::ranges::count(layouts, std::optional<Layout>()) == std::ssize(layouts) &&
        read_lone_header())
      return;
    const auto commonest =
        std::ranges::max_element(layouts, {}, [&](const std::optional<Layout>& layout) {
          return layout ? 2 * std::ranges::count(layouts, layout) + (layout->width > 2 ? 1 : 0) : 0;
        });
    if (commonest == layouts.end() || !*commonest)
      fail<FileError>("{} has no row of numbers; give one for each event or step", file);
    separator_ = (*commonest)->separator;
    width = (*commonest)->width;
    // A row of data is longer than a size such as "346 260", and a mistyped one must not pass for a
    // title.
    const auto begins_data = [&](const std::optional<Layout>& layout) {
      return layout && (layout->width == width || (separator_ == ';' && width == 1) ||
                        layout->width > 2 || (!names.empty() && layout->width + 1 == width));
    };
    for (std::size_t above = 0; above < layouts.size() && !begins_data(layouts[above]); ++above)
      read_above_data();
    if (!names.empty() || ahead_.empty() || !is_numbered_header(ahead_.front().text)) return;
    read_above_data();
  }

  bool next() override {
    while (read_line()) {
      cut_cells(line_.text, separator_, cells_);
      if (cells_.empty() || is_comment(line_.text)) continue;
      if (cells_.size() == width) return true;
      if (cells_.size() < width && !line_.is_ended) {
        warnings.push_back(formats::truncation_warning(file, lines_.offset_of(line_)));
        return false;
      }
      if (cells_.size() + 1 != width || !trimmed(line_.text, " ").ends_with(separator_))
        fail<FileError>("{}: the row has {} cells, and the others {}; make them equal", place(),
                        cells_.size(), width);
      cells_.emplace_back();
      return true;
    }
    return false;
  }

  std::optional<double> number(std::size_t column) const override {
    return cell_number(bare(cells_[column]));
  }
  std::string text(std::size_t column) const override {
    const CsvCell& cell = cells_[column];
    const bool has_doubled_quote =
        cell.is_quoted() && cell.written.find("\"\"") != std::string::npos;
    return std::string(has_doubled_quote ? trimmed(cell.text(), " \t") : bare(cell));
  }
  std::string place() const override { return fmt::format("{}:{}", file, line_.number); }

 private:
  std::vector<std::optional<Layout>> look_ahead(std::size_t rows) {
    constexpr std::size_t kMostLines = 1000, kMostBytes = 1 << 24;
    std::vector<std::optional<Layout>> layouts;
    for (std::size_t bytes = 0;
         rows > 0 && layouts.size() < kMostLines && bytes < kMostBytes && lines_.read(line_);
         bytes += line_.text.size()) {
      if (trimmed(line_.text, " \t,;|").empty()) continue;
      rows -= layouts.emplace_back(layout_of_line(line_.text)) ? 1 : 0;
      ahead_.push_back(line_);
    }
    return layouts;
  }

  /// The last line above the data that has a cell for each column is the header.
  void read_above_data() {
    read_line();
    const std::string line = lower_case(line_.text);
    preamble += line + "\n";
    const std::string_view header = is_comment(line) ? trimmed(line, "#% \t") : line;
    for (const char separator : {separator_, ',', ' '}) {
      cut_cells(header, separator, cells_);
      // The first row's label may be missing, and a lone column may have decimal commas.
      const bool settles_width = !is_comment(line) && separator == separator_ &&
                                 ((cells_.size() == width + 1 && is_label_name(text(width))) ||
                                  (cells_.size() == 1 && is_lone_column()));
      if (settles_width && cells_.size() == 1) {
        separator_ = ';';
        warnings.push_back(
            fmt::format("{} has one name above its rows, so their commas are read as decimal ones; "
                        "if it has two columns, name both",
                        file));
      }
      if (settles_width) width = cells_.size();
      if (cells_.size() != width) continue;
      const bool holds_units = !names.empty() && std::ranges::all_of(cells_, is_unit);
      names.resize(width);
      for (std::size_t k = 0; k < width; ++k) {
        if (!holds_units) {
          names[k] = text(k);
        } else if (microseconds_in(words_of(text(k))[0])) {
          names[k] += " " + text(k);
        }
      }
      return;
    }
  }

  /// A recording without events is only a header, which names a time and something else.
  bool read_lone_header() {
    if (ahead_.empty() || lines_.read(line_)) return false;
    const std::string last = lower_case(ahead_.back().text);
    const auto is_time = [](const CsvCell& cell) {
      return is_event_time_name(words_of(bare(cell))[0]);
    };
    for (const char separator : {';', '|', '\t', ',', ' '}) {
      cut_cells(trimmed(last, "#% \t"), separator, cells_);
      if (cells_.size() < 2 || std::ranges::none_of(cells_, is_time)) continue;
      separator_ = separator;
      width = cells_.size();
      while (!ahead_.empty()) read_above_data();
      return true;
    }
    return false;
  }

  /// Rows such as "0,5" under a header of one word.
  bool is_lone_column() const {
    return width == 2 && separator_ == ',' && line_.text.find(' ') == std::string::npos &&
           !ahead_.empty() && cell_number(ahead_.front().text);
  }

  /// What pandas writes above columns that have no names.
  bool is_numbered_header(std::string_view line) {
    cut_cells(line, separator_, cells_);
    return cells_.size() > 1 && text(0).empty() && text(1) == "0";
  }

  bool read_line() {
    if (ahead_.empty()) return lines_.read(line_);
    line_ = std::move(ahead_.front());
    ahead_.pop_front();
    return true;
  }

  formats::LineReader lines_;
  std::deque<formats::Line> ahead_;
  formats::Line line_;
  char separator_ = ',';
  CsvRow cells_;
};

}  // namespace

std::unique_ptr<Rows> open_text_rows(std::string name, formats::Pull pull, std::size_t lookahead) {
  return std::make_unique<TextRows>(std::move(name), std::move(pull), lookahead);
}

}  // namespace spiketrace::data
