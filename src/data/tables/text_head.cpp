// Finds the table in a text as people save it. The first lines vote on the separator and the width,
// by which cut makes numbers of most cells. Where rows are mostly words, a header that names a
// label decides in their place. Each line above the first row of numbers is then a title, a
// comment, the header, its units, or a row of data with gaps, by what it holds. Where that leaves
// a doubt, a warning says which way it was settled.
#include "data/tables/text_head.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "base/text.h"
#include "data/tables/column_names.h"
#include "data/tables/text_cells.h"

namespace spiketrace::data {
namespace {

using Cells = std::vector<std::string>;

constexpr std::string_view kSeparators = ";|\t, ";

/// How a line of data is cut.
struct Layout {
  char separator = ',';
  std::size_t width = 0;

  bool operator==(const Layout&) const = default;
};

bool holds_number(std::string_view cell) { return cell_number(cell).has_value(); }
bool holds_datum(const std::string& cell) { return holds_number(cell) || is_date_or_time(cell); }
bool holds_word(const std::string& cell) {
  return !cell.empty() && !holds_datum(cell) && !marks_missing_value(cell);
}
bool names_label(const std::string& cell) { return is_label_name(lower_case(cell)); }
bool names_role(const std::string& cell) {
  const std::string name = lower_case(cell);
  return is_label_name(name) || is_event_time_name(words_of(name)[0]) ||
         (!name.empty() && clock_named(name));
}

Cells cells_in(std::string_view line, char separator) {
  formats::CsvRow cut;
  cut_cells(line, separator, cut);
  Cells cells;
  for (const formats::CsvCell& cell : cut) cells.push_back(cell_text(cell));
  return cells;
}

/// Whether the line has `layout`'s width, if empty cells at its end count as needed.
bool fills(std::string_view line, Layout layout) {
  formats::CsvRow cut;
  cut_cells(line, layout.separator, cut);
  return cut.size() <= layout.width && written_width(line, layout.separator, cut) >= layout.width;
}

/// Nothing for a line that is mostly not numbers. A date and a label may stand beside one number.
std::optional<Layout> layout_of_line(std::string_view line) {
  if (is_comment(line)) return std::nullopt;
  formats::CsvRow cells;
  std::optional<Layout> best;
  std::size_t fewest_words = std::numeric_limits<std::size_t>::max();
  for (const char separator : kSeparators) {
    if (separator != ',' && trimmed(line, " \t").find(separator) == std::string_view::npos)
      continue;
    cut_cells(line, separator, cells);
    const std::size_t numbers = std::ranges::count_if(cells, holds_number, bare);
    const std::size_t words = cells.size() - numbers;
    if (numbers == 0 || words > (separator == ' ' ? numbers / 2 : numbers + 1) ||
        words >= fewest_words)
      continue;
    best = {separator, cells.size()};
    fewest_words = words;
  }
  return best;
}

/// The cut by which a line of words has a cell that names a label, if there is one.
std::optional<Layout> layout_of_label_header(std::string_view line) {
  for (const char separator : kSeparators) {
    const Cells cells = cells_in(line, separator);
    if (std::ranges::any_of(cells, names_label) && std::ranges::none_of(cells, holds_datum))
      return Layout{cells.size() > 1 ? separator : ',', cells.size()};
  }
  return std::nullopt;
}

/// Whether the cells go 0, 1, 2 and so on from `first`, as pandas calls columns that have no names.
bool count_from_zero(const Cells& cells, std::size_t first) {
  for (std::size_t k = first; k < cells.size(); ++k) {
    if (cells[k] != std::to_string(k - first)) return false;
  }
  return cells.size() > first;
}

class HeadReader {
 public:
  HeadReader(TextKind kind, Rows& rows) : kind_(kind), rows_(rows) {}

  TextHead read(formats::LineReader& reader) {
    look_ahead(reader);
    const std::optional<Layout> voted = vote();
    if (is_led_by_label_header(voted)) {
      read_under_label_header();
    } else if (voted) {
      read_above_numbers(*voted);
    } else if (kind_ == TextKind::labels && !lines_.empty()) {
      layout_ = {',', 1};
    } else if (!read_lone_header()) {
      fail<FileError>("{} has no row of numbers; give one for each event or step", rows_.file);
    }
    rows_.width = layout_.width;
    if (header_) publish(*header_);
    TextHead head{layout_.separator};
    for (std::size_t k = 0; k < lines_.size(); ++k) {
      if (k < first_row_) rows_.preamble += lower_case(lines_[k].text) + "\n";
      if (k >= first_row_) head.first_rows.push_back(std::move(lines_[k]));
    }
    return head;
  }

 private:
  struct Header {
    std::size_t line;
    Cells names;
    bool is_comment = false;
    /// It has a name for each column only when cut otherwise than the rows are.
    bool is_cut_otherwise = false;
    Cells units;

    /// It may be prose.
    bool is_doubtful() const { return is_comment || is_cut_otherwise; }
    bool names_a_role() const { return std::ranges::any_of(names, names_role); }
  };

  void look_ahead(formats::LineReader& reader) {
    constexpr std::size_t kMostLines = 1000, kMostBytes = 1 << 24;
    std::size_t wanted = kind_ == TextKind::stream ? 1 : kRowsOfEvidence;
    std::size_t bytes = 0;
    while (wanted > 0 && lines_.size() < kMostLines && bytes < kMostBytes) {
      formats::Line line;
      has_ended_ = !reader.read(line);
      if (has_ended_) return;
      bytes += line.text.size();
      if (trimmed(line.text, " \t,;|").empty()) continue;
      const std::optional<Layout> layout = layout_of_line(line.text);
      if (layout || is_row_under_label_header(line.text)) {
        --wanted;
      } else if (!label_header_ && !is_comment(line.text)) {
        if (const auto cut = layout_of_label_header(line.text))
          label_header_ = {lines_.size(), *cut};
      }
      layouts_.push_back(layout);
      lines_.push_back(std::move(line));
    }
  }

  bool is_row_under_label_header(std::string_view line) const {
    return label_header_ && !is_comment(line) && fills(line, label_header_->second) &&
           std::ranges::any_of(cells_in(line, label_header_->second.separator), holds_number);
  }

  std::optional<Layout> vote() const {
    const auto votes = [&](const std::optional<Layout>& layout) {
      return layout ? 2 * std::ranges::count(layouts_, layout) + (layout->width > 2 ? 1 : 0) : 0;
    };
    const auto commonest = std::ranges::max_element(layouts_, {}, votes);
    return commonest == layouts_.end() ? std::nullopt : *commonest;
  }

  /// Whether most lines under that header fit it, where their numbers alone do not show so.
  bool is_led_by_label_header(const std::optional<Layout>& voted) const {
    if (!label_header_) return false;
    const auto [line, layout] = *label_header_;
    if (voted && (layout.separator == ' ' || *voted == layout || layout.width == 1)) return false;
    std::ptrdiff_t lead = 0;
    for (std::size_t k = line + 1; k < lines_.size(); ++k) {
      // A word that comes again, as "target" among "nontarget", is a class.
      if (layout.width == 1 && lines_[k].text == lines_[line].text) return false;
      if (!is_comment(lines_[k].text)) lead += fills(lines_[k].text, layout) ? 1 : -1;
    }
    return lead > 0 || (!voted && layout.separator != ' ');
  }

  void read_under_label_header() {
    const auto [line, layout] = *label_header_;
    layout_ = layout;
    header_ = Header{line, cells_in(lines_[line].text, layout.separator)};
    first_row_ = line + 1;
    if (first_row_ < lines_.size() && take_units(first_row_)) ++first_row_;
  }

  void read_above_numbers(Layout voted) {
    layout_ = voted;
    std::optional<std::size_t> first_gap;
    std::size_t line = 0;
    for (; line < lines_.size(); ++line) {
      if (!first_gap && take_units(line)) continue;
      if (begins_data(line)) {
        if (!is_numbered_header(line)) break;
        header_ = Header{line, cells_in(lines_[line].text, layout_.separator)};
        first_gap.reset();
      } else if (is_row_with_gaps(line)) {
        first_gap = first_gap.value_or(line);
      } else if (take_header(line)) {
        first_gap.reset();
      }
    }
    first_row_ = first_gap.value_or(line);
    if (!header_ || header_->is_doubtful()) warn_of_lost_header();
  }

  /// A recording without events is only a header, which names a time and something else.
  bool read_lone_header() {
    if (lines_.empty() || !has_ended_) return false;
    const auto is_time = [](const std::string& cell) {
      return is_event_time_name(words_of(lower_case(cell))[0]) ||
             names_spike_time(lower_case(cell));
    };
    // It is the last line, or the one above its units.
    for (std::size_t back = 1; back <= std::min<std::size_t>(2, lines_.size()); ++back) {
      const std::size_t line = lines_.size() - back;
      for (const char separator : kSeparators) {
        Cells cells = cells_in(uncommented(line), separator);
        if (cells.size() < 2 || std::ranges::none_of(cells, is_time)) continue;
        layout_ = {separator, cells.size()};
        header_ = Header{line, std::move(cells)};
        first_row_ = lines_.size();
        return line + 1 == lines_.size() || take_units(line + 1);
      }
    }
    return false;
  }

  /// A row of data is longer than a size such as "346 260", and a mistyped one must not pass for a
  /// title.
  bool begins_data(std::size_t line) const {
    const std::optional<Layout>& own = layouts_[line];
    return own && (own->width == layout_.width || own->width > 2 ||
                   (layout_.separator == ';' && layout_.width == 1) ||
                   (header_ && own->width + 1 == layout_.width));
  }

  /// Such as "2024-03-01,,rest" or "NA,NA".
  bool is_row_with_gaps(std::size_t line) const {
    if (is_comment(lines_[line].text) || !fills(lines_[line].text, layout_)) return false;
    const Cells cells = cells_in(lines_[line].text, layout_.separator);
    const auto words = std::ranges::count_if(cells, holds_word);
    const bool has_datum = std::ranges::any_of(cells, holds_datum);
    if (!header_ || header_->is_doubtful()) return words == 0 || (has_datum && words == 1);
    if (has_datum || words == 0) return true;
    const auto label = std::ranges::find_if(header_->names, names_label);
    if (label == header_->names.end())
      return words == 1 && layout_.width > 1 && header_->names_a_role();
    if (kind_ == TextKind::labels && !std::ranges::any_of(cells, names_role)) return true;
    const std::size_t column = label - header_->names.begin();
    if (column >= cells.size()) return true;
    return (words == 1 && layout_.width > 1) ||
           has_cell_below(line, [&](const std::string& cell) { return cell == cells[column]; });
  }

  /// A header that looks like data: "time,400,410", or pandas' ",0,1" or "0,1,2".
  bool is_numbered_header(std::size_t line) {
    const Cells cells = cells_in(lines_[line].text, layout_.separator);
    if (cells.size() < 2 || cells.size() != layout_.width) return false;
    if (header_is_settled()) return false;
    // With no row below to compare, "target" may as well be the first row's class.
    const auto is_sure_name = [&](const std::string& cell) {
      return names_role(cell) && (kind_ != TextKind::stream || lower_case(cell) != "target");
    };
    if (std::ranges::any_of(cells, is_sure_name))
      return std::ranges::none_of(cells, is_date_or_time) && !has_cell_below(line, is_sure_name);
    if (header_) return false;
    if (cells[0].empty()) return count_from_zero(cells, 1);
    if (!count_from_zero(cells, 0)) return false;
    const auto has_point = [](const std::string& cell) {
      return cell.find_first_of(".,") != std::string::npos && holds_number(cell);
    };
    // A program that wrote the first row as data would have given it points too.
    const bool is_header =
        cells.size() > 2 && line + 1 < lines_.size() &&
        std::ranges::all_of(cells_in(lines_[line + 1].text, layout_.separator), has_point);
    if (is_header)
      warn(line,
           "this row numbers the columns, and is taken for their header; if it is data, "
           "put names above it");
    if (!is_header && cells.size() > 3)
      warn(line, "this row is read as data; if it only numbers the columns, begin it with '#'");
    return is_header;
  }

  template <class Test>
  bool has_cell_below(std::size_t line, Test test) const {
    return std::any_of(lines_.begin() + line + 1, lines_.end(), [&](const formats::Line& below) {
      return !is_comment(below.text) &&
             std::ranges::any_of(cells_in(below.text, layout_.separator), test);
    });
  }

  /// Takes the line for the header's units, if it has a unit of time under a time, or only units
  /// and blanks. Letters alone, such as "v,a", may be names.
  bool take_units(std::size_t line) {
    if (!header_ || !header_->units.empty()) return false;
    Cells cells = cells_in(uncommented(line), layout_.separator);
    if (cells.empty() || cells.size() > layout_.width) return false;
    cells.resize(layout_.width);
    bool has_time_unit = false, has_unit = false, has_only_units = true, has_only_letters = true;
    for (std::size_t k = 0; k < cells.size(); ++k) {
      const std::string& name = header_->names[k];
      const std::string unit = lower_case(cells[k]);
      const bool is_known = unit == "-" || (holds_word(cells[k]) && is_unit(unit));
      has_time_unit |= is_known && names_role(name) && !names_label(name) && is_time_unit(unit);
      has_unit |= is_known && !names_label(name);
      has_only_units &= is_known || unit.empty();
      has_only_letters &= unit.size() == 1 && unit != "-";
    }
    if (!has_time_unit && !(has_unit && has_only_units && !has_only_letters)) {
      if (!has_words_and_no_label(cells)) return false;
      warn(line, "this row is taken for the units of the header; if it is data, give numbers");
    }
    header_->units = std::move(cells);
    rows_.units_line = lines_[line].number;
    return true;
  }

  /// Whether the header has a label, which this row leaves blank, and all else in it is words.
  bool has_words_and_no_label(const Cells& cells) const {
    const auto label = std::ranges::find_if(header_->names, names_label);
    if (label == header_->names.end() || !cells[label - header_->names.begin()].empty())
      return false;
    const auto is_blank_or_word = [](const std::string& cell) {
      return cell.empty() || holds_word(cell);
    };
    return std::ranges::all_of(cells, is_blank_or_word) && std::ranges::any_of(cells, holds_word);
  }

  /// The last line with a cell for each column is the header, but for a remark under one.
  bool take_header(std::size_t line) {
    std::optional<Header> found = cut_header(line);
    if (!found) return false;
    if (header_ && !found->names_a_role()) {
      const bool is_remark = found->is_cut_otherwise && !header_->is_cut_otherwise;
      if (is_remark || (found->is_comment && !header_->units.empty())) return false;
      if (!header_->is_cut_otherwise &&
          (header_->names_a_role() || (!header_->is_comment && layout_.width > 1)))
        warn(line, fmt::format("this row is taken for the header, and line {} for a title; remove "
                               "the one that is not the header",
                               lines_[header_->line].number));
    }
    header_ = std::move(found);
    rows_.units_line.reset();
    return true;
  }

  std::optional<Header> cut_header(std::size_t line) {
    const bool is_plain = !is_comment(lines_[line].text);
    for (const char separator : {layout_.separator, ',', ' '}) {
      Cells cells = cells_in(uncommented(line), separator);
      const bool is_cut_alike = separator == layout_.separator;
      if (is_plain && is_cut_alike && !header_is_settled()) settle_width(line, cells);
      if (cells.size() == layout_.width)
        return Header{line, std::move(cells), !is_plain, !is_cut_alike};
    }
    return std::nullopt;
  }

  bool header_is_settled() const {
    return header_ && !header_->is_doubtful() && header_->names_a_role();
  }

  /// The rows' last cells may be empty, and a lone column may have decimal commas.
  void settle_width(std::size_t line, const Cells& names) {
    const auto first_voter = std::ranges::find(layouts_, std::optional(layout_));
    if (first_voter == layouts_.end()) return;
    const std::string& row = lines_[first_voter - layouts_.begin()].text;
    const bool is_lone_column = names.size() == 1 && !words_of(names[0])[0].empty() &&
                                layout_ == Layout{',', 2} &&
                                lines_[line].text.find(' ') == std::string::npos &&
                                line + 1 < lines_.size() && holds_number(lines_[line + 1].text);
    const bool is_wider = names.size() > layout_.width &&
                          ((names.size() == layout_.width + 1 && names_label(names.back())) ||
                           fills(row, {layout_.separator, names.size()}));
    if (!is_lone_column && !is_wider) return;
    header_.reset();
    layout_ = {is_lone_column ? ';' : layout_.separator, names.size()};
    if (is_lone_column)
      rows_.warnings.push_back(
          fmt::format("{} has one name above its rows, so their commas are read as decimal ones; "
                      "if it has two columns, name both",
                      rows_.file));
  }

  /// Names straight above the rows that are too few or too many for them.
  void warn_of_lost_header() {
    if (first_row_ == 0 || is_comment(lines_[first_row_ - 1].text)) return;
    const std::size_t line = first_row_ - 1;
    if (header_ && header_->line == line && !header_->is_comment && header_->names_a_role())
      warn(line,
           "this row is taken for the header, though it is not separated as the rows are; if it is "
           "a title, remove it");
    if (header_ && (header_->line == line || !header_->units.empty())) return;
    const Cells cells = cells_in(lines_[line].text, layout_.separator);
    if (cells.size() < 2 || cells.size() == layout_.width) return;
    if (std::ranges::any_of(cells, names_role) ||
        (layout_.separator != ' ' && std::ranges::none_of(cells, holds_datum)))
      warn(line, fmt::format("this row is taken for a title, as it has {} cells and the rows {}; "
                             "if it is the header, make them equal",
                             cells.size(), layout_.width));
  }

  void publish(const Header& header) {
    rows_.set_header(header.names);
    rows_.is_header_doubtful = header.is_doubtful();
    for (std::size_t k = 0; k < header.units.size(); ++k) {
      const std::vector<std::string> unit = words_of(lower_case(header.units[k]));
      if (unit.size() == 1 && microseconds_in(unit[0]) && names_role(header.names[k]) &&
          !microseconds_in(words_of(rows_.names[k]).back()))
        rows_.names[k] += " " + unit[0];
    }
  }

  std::string_view uncommented(std::size_t line) const {
    const std::string& text = lines_[line].text;
    return is_comment(text) ? trimmed(text, "#% \t") : text;
  }

  void warn(std::size_t line, std::string_view message) {
    rows_.warnings.push_back(fmt::format("{}:{}: {}", rows_.file, lines_[line].number, message));
  }

  TextKind kind_;
  Rows& rows_;
  /// The first lines that are not blank, and how each would be cut as a row of numbers.
  std::vector<formats::Line> lines_;
  std::vector<std::optional<Layout>> layouts_;
  bool has_ended_ = false;
  /// The first line of words that names a label.
  std::optional<std::pair<std::size_t, Layout>> label_header_;

  Layout layout_;
  std::optional<Header> header_;
  std::size_t first_row_ = 0;
};

}  // namespace

TextHead read_text_head(formats::LineReader& lines, TextKind kind, Rows& rows) {
  return HeadReader(kind, rows).read(lines);
}

}  // namespace spiketrace::data
