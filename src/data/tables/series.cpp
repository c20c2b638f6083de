#include "data/tables/series.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "base/fail.h"
#include "base/text.h"
#include "data/tables/column_names.h"
#include "data/tables/labels.h"
#include "data/tables/text_cells.h"

namespace spiketrace::data {
namespace {

using Places = std::vector<std::size_t>;

std::vector<double> first_numbers(Rows& rows, std::size_t column) {
  std::vector<double> numbers;
  for (const std::string& cell : rows.peek(column)) {
    if (const std::optional<double> number = cell_number(cell)) numbers.push_back(*number);
  }
  return numbers;
}

/// Whether a column whose name may be a value's too, such as "T", counts the rows. One that mostly
/// rises does if it stands first, or starts at 0 or 1, or never falls and no other column counts.
bool counts_rows(Rows& rows, std::size_t column, bool has_other_clock) {
  const std::vector<double> numbers = first_numbers(rows, column);
  if (numbers.empty()) return true;
  std::size_t rises = 0, falls = 0;
  for (std::size_t k = 1; k < numbers.size(); ++k) {
    rises += numbers[k] > numbers[k - 1] ? 1 : 0;
    falls += numbers[k] < numbers[k - 1] ? 1 : 0;
  }
  if (2 * falls > rises) return false;
  return column == 0 || numbers[0] == 0 || numbers[0] == 1 || (falls == 0 && !has_other_clock);
}

/// What the names and the first rows show each column to be. Labels are left out here.
std::vector<Role> roles_on_evidence(Rows& rows, bool trusts_names,
                                    std::vector<std::string>& doubts) {
  std::vector<Role> roles(rows.width, Role::value);
  const bool has_sure_time = std::ranges::any_of(rows.names, [](const std::string& name) {
    const std::optional<Clock> clock = clock_named(name);
    return clock && clock->is_sure && clock->is_time;
  });
  for (std::size_t k = 0; k < rows.names.size(); ++k) {
    const std::optional<Clock> clock = clock_named(rows.names[k]);
    const bool is_open = clock && !clock->is_sure && !trusts_names;
    if (clock && (!is_open || counts_rows(rows, k, has_sure_time)))
      roles[k] = clock->is_time ? Role::time : Role::index;
    if (is_open && (k > 0 || roles[k] == Role::value || rows.headings[k] == "T"))
      doubts.push_back(fmt::format(
          "{}: the column '{}' is {}, judging by its first rows; if that is wrong, rename it",
          rows.file, rows.headings[k],
          roles[k] == Role::value ? "read as a value" : "left out as a count of the rows"));
    const bool follows_a_value = k > 0 && roles[k - 1] == Role::value;
    if (rows.names[k].empty() && !trusts_names && follows_a_value &&
        !first_numbers(rows, k).empty())
      doubts.push_back(
          fmt::format("{}: column {} has no name, and is left out as an index; name it to use it",
                      rows.file, k + 1));
    if (!clock && words_of(rows.names[k])[0].empty()) roles[k] = Role::left_out;
  }
  for (const std::size_t k : label_columns(rows)) roles[k] = Role::left_out;
  return roles;
}

/// Goes by cells that hold no number: dates are times, and an empty column is left out.
void find_columns_without_numbers(Rows& rows, std::vector<Role>& roles,
                                  std::vector<std::string>& doubts) {
  for (std::size_t k = 0; k < rows.width && rows.format == "text"; ++k) {
    if (roles[k] != Role::value) continue;
    const std::vector<std::string> cells = rows.peek(k);
    if (cells.empty() || cell_number(cells[0])) continue;
    const auto is_word = [](const std::string& cell) {
      return !cell.empty() && !cell_number(cell) && !marks_missing_value(cell);
    };
    if (std::ranges::all_of(cells, is_date_or_time)) {
      roles[k] = Role::time;
    } else if (cells.size() > 1 && std::ranges::all_of(cells, &std::string::empty)) {
      roles[k] = Role::left_out;
      doubts.push_back(fmt::format("{}: '{}' is left out, as its first {} rows are empty",
                                   rows.file, rows.shown_name(k), cells.size()));
    } else if (cells.size() > 1 && std::ranges::all_of(cells, is_word)) {
      fail<FileError>(
          "{}: column {} holds '{}' and other words; give numbers, or call it 'label', or leave it "
          "out with a _ among the names in --columns",
          rows.file, k + 1, formats::escape_stray_bytes(cells[0].substr(0, 40)));
    }
  }
}

/// A time and one column of whole numbers may as well be spikes and the neurons that fired them.
bool may_list_spikes(Rows& rows, const std::vector<Role>& roles, const Places& values) {
  const auto time = std::ranges::find(roles, Role::time);
  if (time == roles.end()) return false;
  const auto is_source = [&](std::size_t k) { return names_spike_source(rows.names[k]); };
  if (!rows.names.empty() && std::ranges::any_of(values, is_source)) return true;
  if (values.size() != 1) return false;
  const std::vector<double> times = first_numbers(rows, time - roles.begin());
  const std::vector<double> numbers = first_numbers(rows, values[0]);
  const auto is_channel = [](double number) { return number >= 0 && number == std::floor(number); };
  if (times.size() < 3 || !std::ranges::all_of(numbers, is_channel)) return false;
  std::vector<double> gaps;
  for (std::size_t k = 1; k < times.size(); ++k) gaps.push_back(std::abs(times[k] - times[k - 1]));
  return std::ranges::max(gaps) > 2 * std::ranges::min(gaps);
}

/// The values of a model of checkpoint format 1, which has no names: all columns but the first
/// label and those with one of these names, whatever they hold.
Places values_by_names_alone(const Rows& rows, Places labels) {
  const auto is_clock = [](const std::string& word) {
    return is_one_of(
        word, {"", "t", "ts", "time", "timestamp", "date", "datetime", "index", "step", "seconds"});
  };
  if (labels.empty())
    labels.push_back(std::ranges::find_if(rows.names, is_label_name) - rows.names.begin());
  Places values;
  for (std::size_t k = 0; k < rows.names.size(); ++k) {
    const std::vector<std::string> words = words_of(rows.names[k]);
    const bool has_clock_ending =
        words.size() == 1 ||
        (words.size() == 2 && (is_clock(words[1]) || microseconds_in(words[1])));
    if (std::ranges::count(labels, k) == 0 && !(is_clock(words[0]) && has_clock_ending))
      values.push_back(k);
  }
  return values;
}

/// The column of each of `wanted`. Letter case counts only where it tells two columns apart, and
/// equal names are taken in order. Names that no column has go to `missing`.
Places find_by_name(const Rows& rows, const std::vector<std::string>& wanted, const Places& labels,
                    std::vector<std::string>& missing) {
  std::vector<std::optional<std::size_t>> found(wanted.size());
  std::vector<bool> is_taken(rows.width);
  for (const std::size_t k : labels) is_taken[k] = true;
  for (const bool ignores_case : {false, true}) {
    const auto key = [&](const std::string& name) {
      return ignores_case ? formats::fold_case(name) : name;
    };
    std::map<std::string, Places> unused;
    for (std::size_t k = rows.width; k-- > 0;) {
      if (!is_taken[k]) unused[key(rows.headings[k])].push_back(k);
    }
    for (std::size_t input = 0; input < wanted.size(); ++input) {
      if (found[input]) continue;
      Places& columns = unused[key(wanted[input])];
      if (columns.empty()) continue;
      found[input] = columns.back();
      is_taken[columns.back()] = true;
      columns.pop_back();
    }
  }
  Places places;
  for (std::size_t input = 0; input < wanted.size(); ++input)
    found[input] ? places.push_back(*found[input]) : missing.push_back(wanted[input]);
  return places;
}

/// The columns of the inputs that a model already has, where the header can say which they are.
std::optional<Places> find_known_inputs(Rows& rows, const DatasetOptions& options,
                                        const Places& labels) {
  if (rows.names.empty()) return std::nullopt;
  if (options.input_names.empty()) {
    const Places values = values_by_names_alone(rows, labels);
    const std::size_t channels = values.size() * (options.encoding.name == "delta" ? 2 : 1);
    const bool fits = options.inputs && std::cmp_equal(channels, element_count(*options.inputs));
    return fits ? std::optional(values) : std::nullopt;
  }
  std::vector<std::string> missing;
  Places values = find_by_name(rows, options.input_names, labels, missing);
  if (missing.empty()) return values;
  if (rows.is_header_doubtful && values.size() < 2) return std::nullopt;
  const bool are_all_renamed =
      values.empty() && values_by_names_alone(rows, labels).size() == missing.size();
  if (are_all_renamed) return std::nullopt;
  fail(
      "{} has the columns {}, and lacks {}, which the model takes; rename them there, or in order "
      "with --columns",
      rows.file, list_briefly(rows.headings), list_briefly(missing));
}

Places columns_with(const std::vector<Role>& roles, Role role) {
  Places places;
  for (std::size_t k = 0; k < roles.size(); ++k) {
    if (roles[k] == role) places.push_back(k);
  }
  return places;
}

}  // namespace

SeriesColumns::SeriesColumns(Rows& rows, const DatasetOptions& options, const Places& labels)
    : input_names(options.input_names) {
  const std::optional<Places> known = find_known_inputs(rows, options, labels);
  const bool trusts_names = known || options.recording.columns;
  roles = roles_on_evidence(rows, trusts_names, rows.warnings);
  for (const std::size_t k : labels) roles[k] = Role::label;
  if (known) {
    const Places candidates = columns_with(roles, Role::value);
    std::ranges::replace(roles, Role::value, Role::left_out);
    values = *known;
    for (const std::size_t k : values) roles[k] = Role::value;
    for (const std::size_t k : candidates) {
      if (roles[k] == Role::value) continue;
      const std::vector<std::string> cells = rows.peek(k);
      if (!cells.empty() && is_date_or_time(cells[0])) roles[k] = Role::time;
      if (!cells.empty() && cell_number(cells[0])) extra.push_back(rows.headings[k]);
    }
  } else {
    find_columns_without_numbers(rows, roles, rows.warnings);
    values = columns_with(roles, Role::value);
  }
  if (values.empty())
    fail<FileError>("{} has only the columns {}; add one of values", rows.file,
                    rows.names.empty() ? "of times and labels" : list_briefly(rows.headings));

  if (!extra.empty())
    rows.warnings.push_back(fmt::format("{}: the model has no input for {}, which is left out",
                                        rows.file, list_briefly(extra)));
  if (!known && !input_names.empty())
    rows.warnings.push_back(fmt::format(
        "{} {}, so its values are taken to be {}, in that order", rows.file,
        rows.names.empty() || rows.is_header_doubtful ? "does not name its columns"
                                                      : "has other names for all its columns",
        list_briefly(input_names)));
  if (!trusts_names && may_list_spikes(rows, roles, values))
    rows.warnings.push_back(fmt::format(
        "{} is read as a time series; if it lists spikes, name its columns with --columns, as in "
        "t,channel",
        rows.file));
  if (!input_names.empty() || rows.names.empty()) return;
  for (const std::size_t k : values) input_names.push_back(rows.headings[k]);
}

void SeriesColumns::read(const Rows& rows, std::vector<double>& to) const {
  for (const std::size_t column : values) to.push_back(rows.finite(column));
}

void rename_columns(Rows& rows, const RecordingOptions& options) {
  if (!options.columns) return;
  std::vector<std::string> names = split(*options.columns, ',');
  if (names.size() != rows.width)
    fail("--columns is '{}'; name the {} columns of {}, with _ for any to leave out",
         *options.columns, rows.width, rows.file);
  for (std::string& name : names) name = std::string(trimmed(name, " "));
  rows.set_header(names);
  rows.is_header_doubtful = false;
}

}  // namespace spiketrace::data
