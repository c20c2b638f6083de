#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "base/text.h"
#include "data/tables/rows.h"
#include "formats/npy.h"

namespace spiketrace::data {
namespace {

/// One array of rows or records, or the arrays of a .npz file side by side.
class ArrayRows final : public Rows {
 public:
  explicit ArrayRows(const std::filesystem::path& path) {
    file = path.string();
    format = "NumPy";
    if (!formats::is_npz(formats::InputFile(path))) {
      add(std::make_unique<formats::NpyFile>(path), "");
      set_header(written_names_);
      return;
    }
    const formats::NpzFile archive(path);
    std::vector<std::string> members = archive.names();
    if (std::ranges::count(members, "events") > 0) members = {"events"};
    for (const std::string& member : members) {
      auto array = std::make_unique<formats::NpyFile>(archive, member);
      // Beside the columns there may be a label, or the sensor's size.
      const bool is_column = members.size() == 1 || (array->dims().size() == 1 &&
                                                     member.find("size") == std::string::npos &&
                                                     !member.starts_with("label"));
      if (is_column) add(std::move(array), members.size() == 1 ? "" : member);
    }
    set_header(written_names_);
    if (parts_.empty())
      fail<FileError>(
          "{} has the arrays {}; save one array of events, or one for each of t, x, y and p", file,
          join(members));
  }

  bool next() override {
    if (++row_ >= rows_) return false;
    if (row_ < block_end_) return true;
    block_start_ = row_;
    block_end_ = std::min(rows_, row_ + std::max<std::int64_t>(1, (1 << 16) / width));
    for (Part& part : parts_) part.block = part.array->read_numbers(row_, block_end_ - row_);
    return true;
  }

  std::optional<double> number(std::size_t column) const override {
    const auto [part, index] = locate(column);
    return part.block.values[index];
  }
  std::string text(std::size_t column) const override {
    const auto [part, index] = locate(column);
    const std::vector<std::int64_t>& integers = part.block.large_integers;
    if (!integers.empty() && integers[index] != 0) return std::to_string(integers[index]);
    return fmt::format("{}", part.block.values[index]);
  }
  int precision(std::size_t column) const override {
    const auto [part, index] = locate(column);
    return part.array->precision(index);
  }
  std::string place() const override { return fmt::format("{}, row {}", file, row_); }

  std::vector<std::string> peek(std::size_t column) override {
    std::vector<std::string> texts;
    // The first block is read once, and is then in place for `next`.
    while (texts.size() < kRowsOfEvidence && (row_ < 0 || row_ + 1 < block_end_) && next())
      texts.push_back(text(column));
    row_ = -1;
    return texts;
  }

 private:
  struct Part {
    std::unique_ptr<formats::NpyFile> array;
    std::size_t width;
    std::size_t first_column;
    formats::NpyNumbers block;
  };

  /// The part that has a column, and where the current row's cell lies in that part's block.
  std::pair<const Part&, std::size_t> locate(std::size_t column) const {
    const Part& part = parts_[parts_.size() == 1 ? 0 : part_of_column_[column]];
    return {part, (row_ - block_start_) * part.width + column - part.first_column};
  }

  void add(std::unique_ptr<formats::NpyFile> array, const std::string& name) {
    const Dims& dims = array->dims();
    if (dims.empty() || array->row_numbers() == 0 || (!parts_.empty() && dims[0] != array_rows_))
      fail<FileError>(
          "{} holds an array of shape {}; give one row for each event or step, in every array",
          file, to_string(dims));
    array_rows_ = dims[0];
    rows_ = std::min(rows_, array->whole_rows());
    if (array->whole_rows() < dims[0]) warnings.push_back(array->truncation());
    for (const std::string& field : array->field_names()) written_names_.push_back(field);
    if (!name.empty() && array->field_names().empty()) written_names_.push_back(name);
    const std::size_t own = array->row_numbers();
    parts_.push_back({std::move(array), own, width});
    width += own;
    if (dims.size() == 1) part_of_column_.resize(width, parts_.size() - 1);
  }

  std::vector<std::string> written_names_;
  std::vector<Part> parts_;
  /// Needed where there are several parts, each of which then has one axis.
  std::vector<std::size_t> part_of_column_;
  std::int64_t array_rows_ = 0, rows_ = std::numeric_limits<std::int64_t>::max();
  std::int64_t row_ = -1, block_start_ = 0, block_end_ = 0;
};

}  // namespace

std::unique_ptr<Rows> open_array_rows(const std::filesystem::path& path) {
  return std::make_unique<ArrayRows>(path);
}

}  // namespace spiketrace::data
