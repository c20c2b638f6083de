#include "data/sets/intervals_file.h"

#include <algorithm>
#include <memory>
#include <optional>

#include "base/fail.h"
#include "data/sequences.h"
#include "data/tables/column_names.h"
#include "data/tables/labels.h"
#include "formats/npy.h"
#include "formats/settings.h"

namespace spiketrace::data {
namespace {

std::optional<std::size_t> column_called(const Rows& rows,
                                         std::initializer_list<std::string_view> words) {
  const auto found = std::ranges::find_if(
      rows.names, [&](const std::string& name) { return is_one_of(words_of(name)[0], words); });
  if (found == rows.names.end()) return std::nullopt;
  return found - rows.names.begin();
}

std::optional<std::size_t> start_column(const Rows& rows) {
  return column_called(rows, {"start", "starttime", "begin", "onset"});
}

std::optional<std::size_t> end_column(const Rows& rows) {
  return column_called(rows, {"end", "endtime", "stop", "stoptime", "offset"});
}

/// In microseconds.
double unit_of_intervals(const Rows& rows, std::size_t start, std::size_t end,
                         const RecordingOptions& options) {
  const auto of_start = microseconds_in(words_of(rows.names[start]).back());
  const auto of_end = microseconds_in(words_of(rows.names[end]).back());
  const auto unit = of_start ? of_start : microseconds_in(options.time_unit.value_or(""));
  if (!unit || of_start != of_end)
    fail("{} has the columns '{}' and '{}'; give both one unit, as in start_ms and end_ms",
         rows.file, rows.headings[start], rows.headings[end]);
  return *unit;
}

std::string gesture_class(const Rows& rows, std::size_t column) {
  const std::optional<std::int64_t> number = formats::parse_integer(rows.text(column));
  if (!number || *number < 1)
    fail(
        "{}: the class is '{}', but under DVS128 Gesture's header classes count from 1; call the "
        "column 'label' to use its entries as they are",
        rows.place(), rows.text(column));
  return std::to_string(*number - 1);
}

}  // namespace

bool lists_intervals(const std::filesystem::path& path) {
  const formats::InputFile file(path);
  if (file.size() == 0 || formats::is_npy(file) || formats::is_npz(file) || !is_table(file))
    return false;
  const std::unique_ptr<Rows> rows = open_rows(path, TextKind::labels);
  return start_column(*rows) && end_column(*rows);
}

std::vector<Interval> read_intervals(const std::filesystem::path& path,
                                     const RecordingOptions& options,
                                     std::vector<std::string>& notes) {
  const std::unique_ptr<Rows> rows = open_rows(path, TextKind::labels);
  const std::optional<std::size_t> start = start_column(*rows);
  const std::optional<std::size_t> end = end_column(*rows);
  const std::optional<std::size_t> label = label_column(*rows);
  if (!start || !end || !label)
    fail("{} lacks a column of labelled intervals; give it a header such as label,start_s,end_s",
         rows->file);
  const double unit = unit_of_intervals(*rows, *start, *end, options);
  const bool is_gesture = rows->names[*label] == "class" && rows->names[*start] == "starttime_usec";
  std::vector<Interval> intervals;
  while (rows->next()) {
    if (std::ssize(intervals) == kMaxSamples)
      fail("{} has more than {} intervals, the limit; split it", rows->file, kMaxSamples);
    intervals.push_back(Interval::of(rows->finite(*start), rows->finite(*end), unit,
                                     is_gesture ? gesture_class(*rows, *label) : rows->text(*label),
                                     rows->place()));
  }
  if (intervals.empty()) fail<FileError>("{} has no rows; give one for each interval", rows->file);
  const std::string note = "DVS128 Gesture's classes count from 1, and its class 1 is class 0 here";
  if (is_gesture && std::ranges::count(notes, note) == 0) notes.push_back(note);
  std::ranges::copy(rows->warnings, std::back_inserter(notes));
  return intervals;
}

}  // namespace spiketrace::data
