// The columns are shown to EventColumns as rows, so that they are told apart, checked and converted
// just as a text's are. Cameras write whole microseconds, and hundreds of millions of them: those
// are converted a block at a time, and go by rows only where a block has something to refuse.

#include "data/recordings/column_table.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "base/fail.h"
#include "data/tables/event_columns.h"
#include "formats/settings.h"

namespace spiketrace::data {
namespace {

class ColumnRows final : public Rows {
 public:
  explicit ColumnRows(ColumnTable table) : table_(std::move(table)), block_(table_.width) {
    file = table_.file;
    format = table_.format;
    width = table_.width;
    set_header(table_.names);
  }

  bool next() override {
    if (row_ + 1 >= table_.rows) return false;
    if (++row_ >= block_end_) load(row_, kEventsAtOnce);
    return true;
  }
  std::optional<double> number(std::size_t column) const override {
    return block_[column][row_ - block_start_] + static_cast<double>(offset_of(column));
  }
  std::string text(std::size_t column) const override {
    std::string stored = block_[column].text(row_ - block_start_);
    if (offset_of(column) == 0) return stored;
    const std::optional<std::int64_t> whole = formats::parse_integer(stored);
    return whole && std::abs(static_cast<double>(*whole)) < 0x1p62
               ? std::to_string(*whole + offset_of(column))
               : fmt::format("{}", *number(column));
  }
  int precision(std::size_t column) const override {
    return offset_of(column) == 0 ? block_[column].precision() : StoredTime::kDouble;
  }
  std::string place() const override { return fmt::format("{}, row {}", file, row_); }
  std::vector<std::string> peek(std::size_t column) override {
    std::vector<std::string> texts;
    while (texts.size() < kRowsOfEvidence && next()) texts.push_back(text(column));
    start_again(time_column_);
    return texts;
  }

  /// From now on, that column has the table's offset added.
  void start_again(std::optional<std::size_t> time_column) {
    time_column_ = time_column;
    row_ = -1;
    block_end_ = 0;
  }
  std::int64_t offset_of(std::size_t column) const {
    return column == time_column_ ? table_.time_offset : 0;
  }

  /// Loads some of the rows that `next` would give, and says how many. 0 at the end.
  std::int64_t look_ahead() { return row_ + 1 < table_.rows ? load(row_ + 1, kEventsAtOnce) : 0; }
  const formats::Numbers& ahead(std::size_t column) const { return block_[column]; }
  void skip(std::int64_t count) { row_ += count; }

 private:
  std::int64_t load(std::int64_t first, std::int64_t count) {
    for (std::size_t k = 0; k < width; ++k) {
      block_[k] = table_.read(k, first);
      count = std::min(count, block_[k].count);
    }
    block_start_ = first;
    block_end_ = first + count;
    return count;
  }

  ColumnTable table_;
  std::vector<formats::Numbers> block_;
  std::optional<std::size_t> time_column_;
  std::int64_t row_ = -1, block_start_ = 0, block_end_ = 0;
};

class ColumnDecoder final : public Decoder {
 public:
  ColumnDecoder(ColumnTable table, const RecordingOptions& options)
      : rows_(std::move(table)), columns_(EventColumns::inferred(rows_, options)) {
    rows_.start_again(columns_.t);
    info = describe_table(rows_, columns_);
  }

  SensorEvent* decode(SensorEvent* out) override {
    const std::int64_t count = rows_.look_ahead();
    if (count == 0) return nullptr;
    const bool has_whole_microseconds =
        !is_float(rows_.ahead(columns_.t).type) && columns_.microseconds.value_or(1) == 1;
    if (has_whole_microseconds && convert_block({out, static_cast<std::size_t>(count)})) {
      rows_.skip(count);
      return out + count;
    }
    for (std::int64_t k = 0; k < count && rows_.next(); ++k) {
      *out++ = columns_.event(rows_);
      if (keeps_times && !has_whole_microseconds) times.push_back(columns_.time(rows_));
    }
    return out;
  }

 private:
  /// False if any cell is one that EventColumns might refuse.
  bool convert_block(std::span<SensorEvent> events) {
    const std::int64_t base = columns_.index_base;
    const std::int64_t on = columns_.on;
    const std::array<std::optional<std::size_t>, 4> columns{columns_.t, columns_.x, columns_.y,
                                                            columns_.p};
    const std::array<std::int64_t, 4> if_absent{0, 0, base, on};
    for (std::size_t k = 0; k < columns.size(); ++k) {
      cells_[k].resize(events.size(), if_absent[k]);
      if (columns[k] && !rows_.ahead(*columns[k]).copy_whole_to(cells_[k])) return false;
    }
    const std::int64_t offset = rows_.offset_of(columns_.t);
    const std::int64_t least_polarity = on == 1 ? -1 : on - 1;
    bool all_fit = true;
    for (std::size_t k = 0; k < events.size(); ++k) {
      const std::uint64_t x = cells_[1][k] - base;
      const std::uint64_t y = cells_[2][k] - base;
      const std::int64_t p = cells_[3][k];
      all_fit &= x < 1 << 24 && y < 1 << 16 && p >= least_polarity && p <= on;
      events[k] = {cells_[0][k] + offset, static_cast<std::int32_t>(x),
                   static_cast<std::uint16_t>(y), p == on};
    }
    return all_fit;
  }

  ColumnRows rows_;
  EventColumns columns_;
  /// A block's t, x, y and p.
  std::array<std::vector<std::int64_t>, 4> cells_;
};

}  // namespace

std::unique_ptr<Decoder> open_columns(ColumnTable table, RecordingOptions options) {
  options.time_unit = time_unit_of(table.file, table.time_unit, options);
  return std::make_unique<ColumnDecoder>(std::move(table), options);
}

}  // namespace spiketrace::data
