#include "data/sets/intervals_file.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>

#include "base/fail.h"
#include "data/recordings/nwb.h"
#include "data/sequences.h"
#include "data/tables/column_names.h"
#include "data/tables/labels.h"
#include "data/tables/roles.h"
#include "formats/npy.h"
#include "formats/settings.h"

namespace spiketrace::data {
namespace {

using Columns = std::vector<std::size_t>;

Columns columns_called(const Rows& rows, std::initializer_list<std::string_view> words) {
  Columns found;
  for (std::size_t k = 0; k < rows.names.size(); ++k) {
    if (is_one_of(words_of(rows.names[k])[0], words)) found.push_back(k);
  }
  return found;
}

Columns start_columns(const Rows& rows) {
  return columns_called(rows, {"start", "starttime", "begin", "onset"});
}

Columns end_columns(const Rows& rows) {
  return columns_called(rows, {"end", "endtime", "stop", "stoptime", "offset"});
}

struct TimeColumn {
  std::size_t index;
  double microseconds;
};

/// The one of `columns` whose name ends in a unit of time.
TimeColumn time_column(const Rows& rows, const Columns& columns) {
  std::vector<TimeColumn> found;
  std::vector<std::string> names;
  for (const std::size_t k : columns) {
    names.push_back(rows.headings[k]);
    if (const auto unit = microseconds_in(words_of(rows.names[k]).back()))
      found.push_back({k, *unit});
  }
  if (found.size() != 1)
    fail(
        "{} has {}; give it one start and one end whose names end in s, ms, us or ns, as start_ms "
        "and end_ms do",
        rows.file, list_briefly(names));
  return found[0];
}

/// In rising order, if the labels are a few numbers that do not count classes. Otherwise none.
std::vector<std::string> codes_among(const std::vector<std::string>& labels) {
  std::map<double, std::string> codes;
  for (const std::string& label : labels) {
    const std::optional<double> number = formats::parse_number(label);
    if (!number && !label.empty()) return {};
    if (number) codes.emplace(*number, label);
  }
  const auto is_index = [&](const auto& code) {
    return code.first >= 0 && code.first <= 2.0 * codes.size() &&
           code.first == std::floor(code.first);
  };
  if (std::ranges::all_of(codes, is_index) || 2 * codes.size() > labels.size()) return {};
  std::vector<std::string> names;
  for (const auto& [number, name] : codes) names.push_back(name);
  return names;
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
  return !start_columns(*rows).empty() && !end_columns(*rows).empty();
}

IntervalTable read_intervals(const std::filesystem::path& path) {
  const std::unique_ptr<Rows> rows = open_rows(path, TextKind::labels);
  const std::optional<std::size_t> label = label_column(*rows);
  if (start_columns(*rows).empty() || end_columns(*rows).empty() || !label)
    fail("{} lacks a column of labelled intervals; give it a header such as label,start_s,end_s",
         rows->file);
  const TimeColumn start = time_column(*rows, start_columns(*rows));
  const TimeColumn end = time_column(*rows, end_columns(*rows));
  if (start.microseconds != end.microseconds)
    fail("{} has the columns '{}' and '{}'; give both one unit", rows->file,
         rows->headings[start.index], rows->headings[end.index]);
  const bool is_gesture =
      rows->names[*label] == "class" && rows->names[start.index] == "starttime_usec";
  IntervalTable table;
  while (rows->next()) {
    if (std::ssize(table.intervals) == kMaxSamples)
      fail("{} has more than {} intervals, the limit; split it", rows->file, kMaxSamples);
    table.intervals.push_back(Interval::of(
        rows->finite(start.index), rows->finite(end.index), start.microseconds,
        is_gesture ? gesture_class(*rows, *label) : rows->text(*label), rows->place()));
  }
  if (table.intervals.empty())
    fail<FileError>("{} has no rows; give one for each interval", rows->file);
  if (is_gesture)
    table.note = "DVS128 Gesture's classes count from 1, and its class 1 is class 0 here";
  table.warnings = rows->warnings;
  return table;
}

IntervalTable read_unlabelled_trials(const std::filesystem::path& path) {
  const auto [starts, stops] = read_trial_times(path);
  IntervalTable table{.note = "each trial is a sample"};
  for (std::size_t k = 0; k < starts.size(); ++k)
    table.intervals.push_back(
        Interval::of(starts[k], stops[k], 1e6, "", fmt::format("{}, trial {}", path.string(), k)));
  return table;
}

IntervalTable read_trials(const std::filesystem::path& path,
                          const std::optional<std::string>& label_column,
                          std::vector<std::string>* classes) {
  IntervalTable table = read_unlabelled_trials(path);
  auto [column, labels] = read_trial_labels(path, std::ssize(table.intervals), label_column);
  // That is how a column of floats says that a trial has no value.
  std::ranges::replace(labels, std::string("nan"), std::string());
  if (classes != nullptr && classes->empty()) *classes = codes_among(labels);
  for (std::size_t k = 0; k < labels.size(); ++k) table.intervals[k].label = labels[k];
  *table.note += fmt::format(", and '{}' its label", column);
  return table;
}

}  // namespace spiketrace::data
