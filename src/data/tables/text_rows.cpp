#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "data/tables/column_names.h"
#include "data/tables/rows.h"
#include "data/tables/text_cells.h"
#include "data/tables/text_head.h"
#include "formats/byte_stream.h"

namespace spiketrace::data {
namespace {

class TextRows final : public Rows {
 public:
  TextRows(std::string name, formats::Pull pull, TextKind kind) : lines_(name, std::move(pull)) {
    file = std::move(name);
    format = "text";
    head_ = read_text_head(lines_, kind, *this);
  }

  bool next() override {
    while (read_line()) {
      cut_cells(line_.text, head_.separator, cells_);
      if (cells_.empty()) continue;
      if (is_comment(line_.text)) {
        warn_of_label_as_comment();
        continue;
      }
      if (cells_.size() == width) return true;
      if (cells_.size() < width && !line_.is_ended) {
        warnings.push_back(formats::truncation_warning(file, lines_.offset_of(line_)));
        return false;
      }
      if (cells_.size() > width || written_width(line_.text, head_.separator, cells_) < width)
        refuse_width();
      cells_.resize(width);
      return true;
    }
    return false;
  }

  std::optional<double> number(std::size_t column) const override {
    return cell_number(bare(cells_[column]));
  }
  std::string text(std::size_t column) const override { return cell_text(cells_[column]); }
  std::string place() const override { return fmt::format("{}:{}", file, line_.number); }

  std::vector<std::string> peek(std::size_t column) override {
    if (peeked_.empty()) {
      for (const formats::Line& line : head_.first_rows) {
        if (!is_comment(line.text)) cut_cells(line.text, head_.separator, peeked_.emplace_back());
      }
    }
    std::vector<std::string> texts;
    for (const formats::CsvRow& row : peeked_)
      texts.emplace_back(column < row.size() ? bare(row[column]) : "");
    return texts;
  }

 private:
  bool read_line() {
    if (head_.first_rows.empty()) return lines_.read(line_);
    peeked_.clear();
    line_ = std::move(head_.first_rows.front());
    head_.first_rows.pop_front();
    return true;
  }

  [[noreturn]] void refuse_width() const {
    if (cells_.size() < width && std::ranges::count(line_.text, '"') % 2 == 1)
      fail<FileError>("{}: a quote is not closed on its line; close it, or remove it", place());
    if (width == 1 && names.empty() && !cell_number(bare(cells_[0])))
      fail<FileError>("{}: the row has {} cells; give one, or call the labels' column 'label'",
                      place(), cells_.size());
    fail<FileError>("{}: the row has {} cells, and the others {}; make them equal", place(),
                    cells_.size(), width);
  }

  void warn_of_label_as_comment() {
    if (names.empty() || !is_label_name(names[0]) || cells_.size() != width || width == 1 ||
        std::exchange(has_warned_of_comment_, true))
      return;
    warnings.push_back(
        fmt::format("{}: this row is left out as a comment; if '{}' is a label, put it in quotes",
                    place(), formats::escape_stray_bytes(text(0))));
  }

  formats::LineReader lines_;
  TextHead head_;
  /// The cells of `head_.first_rows`, once `peek` has needed them.
  std::vector<formats::CsvRow> peeked_;
  formats::Line line_;
  formats::CsvRow cells_;
  bool has_warned_of_comment_ = false;
};

}  // namespace

std::unique_ptr<Rows> open_text_rows(std::string name, formats::Pull pull, TextKind kind) {
  return std::make_unique<TextRows>(std::move(name), std::move(pull), kind);
}

}  // namespace spiketrace::data
