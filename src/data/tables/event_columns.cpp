#include "data/tables/event_columns.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/fail.h"
#include "base/text.h"
#include "data/tables/column_names.h"
#include "data/tables/text_cells.h"
#include "formats/settings.h"

namespace spiketrace::data {
namespace {

EventColumns with_options(EventColumns columns, const Rows& rows, const RecordingOptions& options) {
  if (rows.preamble.starts_with("%geometry") && !columns.microseconds) columns.microseconds = 1;
  if (options.time_unit) columns.microseconds = microseconds_in_option(*options.time_unit);
  const std::int64_t base = options.index_base.value_or(0);
  if (base != 0 && base != 1) fail("the index base is {}; give 0 or 1", base);
  columns.index_base = static_cast<int>(base);
  return columns;
}

[[noreturn]] void refuse_columns(const Rows& rows, const RecordingOptions& options) {
  fail(
      "--columns is '{}'; name the {} columns of {} from t, x, y and p, or t and channel, with _ "
      "for any other",
      *options.columns, rows.width, rows.file);
}

/// Whether a name such as "unit_id" says what fired. Beside measurements it may name a machine.
bool names_only_spikes(Rows& rows, const std::vector<std::string>& names) {
  if (std::ranges::count_if(names, names_spike_source) != 1) return false;
  if (std::ranges::any_of(names, names_spike_time)) return true;
  for (std::size_t k = 0; k < std::min(names.size(), rows.width); ++k) {
    const std::string word = words_of(names[k])[0];
    if (word.empty() || is_event_time_name(word) || clock_named(names[k]) ||
        is_label_name(names[k]) || names_spike_source(names[k]))
      continue;
    const std::vector<std::string> cells = rows.peek(k);
    if (!cells.empty() && cell_number(cells[0])) return false;
  }
  return true;
}

/// What one column has held so far.
struct Seen {
  void add(double value) {
    rises &= value >= last;
    is_whole &= value == std::floor(value);
    low = std::min(low, value);
    high = std::max(high, value);
    last = value;
  }
  bool is_coordinate() const { return is_whole && low >= 0 && high < 1 << 16; }
  bool is_polarity() const {
    return is_whole && ((low >= -1 && high <= 1) || (low >= 1 && high <= 2));
  }

  double low = std::numeric_limits<double>::infinity(), high = -low, last = -low;
  bool rises = true, is_whole = true;
};

/// The orders of four columns that fit what they hold, each with x before y.
std::vector<std::string> fitting_orders(const std::vector<Seen>& seen) {
  std::vector<std::string> fitting, rising;
  std::string order = "ptxy";
  do {
    const auto of = [&](char role) { return seen[order.find(role)]; };
    if (order.find('x') > order.find('y') || !of('x').is_coordinate() || !of('y').is_coordinate() ||
        !of('p').is_polarity())
      continue;
    (of('t').rises ? rising : fitting).push_back(order);
  } while (std::ranges::next_permutation(order).found);
  return rising.empty() ? fitting : rising;
}

constexpr std::size_t kRowsBetweenVerdicts = 1000;

/// Reads rows until `is_enough`, or to the end.
std::vector<Seen> survey_columns(Rows& rows,
                                 const std::function<bool(const std::vector<Seen>&)>& is_enough) {
  std::vector<Seen> seen(rows.width);
  for (std::size_t count = 1; rows.next(); ++count) {
    for (std::size_t k = 0; k < rows.width; ++k) {
      if (const double value = rows.number(k).value_or(HUGE_VAL); std::isfinite(value))
        seen[k].add(value);
    }
    if (count % kRowsBetweenVerdicts == 0 && is_enough(seen)) break;
  }
  return seen;
}

}  // namespace

std::optional<EventColumns> EventColumns::named(Rows& rows, const RecordingOptions& options) {
  const std::vector<std::string> names =
      options.columns ? split(lower_case(*options.columns), ',') : rows.names;
  std::map<char, std::size_t> found;
  const bool is_spike_list = names_only_spikes(rows, names);
  EventColumns columns;
  for (std::size_t k = 0; k < names.size(); ++k) {
    const std::vector<std::string> words = words_of(names[k]);
    char role = pixel_role(words[0]);
    if (is_event_time_name(words[0]) || names_spike_time(names[k])) role = 't';
    if (words.size() == 1 &&
        is_one_of(words[0], {"channel", "channels", "unit", "units", "neuron", "address"}))
      role = 'c';
    if (is_spike_list && names_spike_source(names[k])) role = 'c';
    if (role != 0 && !found.emplace(role, k).second) return std::nullopt;
    if (role == 't') columns.microseconds = microseconds_in(words.back());
  }
  // Tonic's audio has t, x and p, and a series of positions t, x and y.
  const bool is_named =
      found.contains('t') &&
      (found.contains('c') || (found.contains('x') && (found.contains('p') || options.columns)));
  if (options.columns && is_named && names.size() != rows.width) refuse_columns(rows, options);
  if (!is_named) return std::nullopt;
  columns.t = found['t'];
  columns.x = found[found.contains('x') ? 'x' : 'c'];
  if (found.contains('y')) columns.y = found['y'];
  if (found.contains('p')) columns.p = found['p'];
  return with_options(columns, rows, options);
}

EventColumns EventColumns::inferred(Rows& rows, const RecordingOptions& options) {
  std::optional<EventColumns> columns = named(rows, options);
  if (!columns && options.columns) refuse_columns(rows, options);
  if (!columns && rows.width != 4)
    fail(
        "{} has {} columns, and no header that names those of events; name them with --columns, as "
        "in t,x,y,p or t,channel",
        rows.file, rows.width);
  const std::vector<Seen> seen = survey_columns(rows, [&](const std::vector<Seen>& so_far) {
    const auto is_all_ones = [](const Seen& column) { return column.low == 1 && column.high == 1; };
    return (columns || fitting_orders(so_far).size() <= 1) &&
           (options.index_base != 1 || std::ranges::none_of(so_far, is_all_ones));
  });
  if (!columns) {
    std::vector<std::string> orders = fitting_orders(seen);
    if (orders.size() != 1)
      fail("the order of the columns of {} is unclear; name them with --columns, as in t,x,y,p",
           rows.file);
    const std::string& order = orders[0];
    columns = with_options({order.find('t'), order.find('x'), order.find('y'), order.find('p')},
                           rows, options);
  }
  if (columns->p && seen[*columns->p].low >= 1 && columns->index_base == 1) columns->on = 2;
  if (!columns->microseconds && !seen[columns->t].is_whole)
    fail("the times in {} have fractions, and no unit; give it with --time-unit s, ms or us",
         rows.file);
  return *columns;
}

SensorEvent EventColumns::event(const Rows& rows) const {
  constexpr double kLatest = 0x1p61;
  const auto coordinate = [&](std::size_t column, double limit) {
    const double value = rows.finite(column) - index_base;
    if (value < 0 || value >= limit || value != std::floor(value))
      fail<FileError>(
          "{}: column {} holds {}; give whole numbers from {} to {}, or another --index-base",
          rows.place(), column + 1, rows.text(column), index_base, limit - 1);
    return value;
  };
  const double when = rows.finite(t);
  const double scale = microseconds.value_or(1);
  if (!microseconds && when != std::floor(when))
    fail("{}: the time {} has a fraction, and no unit; give it with --time-unit s, ms or us",
         rows.place(), rows.text(t));
  if (std::abs(when * scale) > kLatest)
    fail("{}: the time {} is out of range; check --time-unit", rows.place(), rows.text(t));
  const double polarity = p ? rows.finite(*p) : on;
  if (polarity != on && polarity != on - 1 && (polarity != -1 || on != 1))
    fail<FileError>(
        "{}: the polarity is {}; give 0 and 1, or -1 and 1, or for 1 and 2 use --index-base 1",
        rows.place(), rows.text(*p));
  return {to_microseconds(when, scale), static_cast<std::int32_t>(coordinate(x, 1 << 24)),
          static_cast<std::uint16_t>(y ? coordinate(*y, 1 << 16) : 0), polarity == on};
}

StoredTime EventColumns::time(const Rows& rows) const {
  const StoredTime stored{rows.finite(t), microseconds.value_or(1), rows.precision(t)};
  if (std::abs(stored.value) < 0x1p53) return stored;
  // Nanoseconds since 1970 have more digits than a double.
  const std::optional<std::int64_t> count = formats::parse_integer(rows.text(t));
  return count && stored.precision >= StoredTime::kDouble
             ? StoredTime::of_integer(*count, stored.unit)
             : stored;
}

std::vector<Role> EventColumns::roles(const Rows& rows) const {
  std::vector<Role> all(rows.width, Role::left_out);
  all[t] = Role::time;
  all[x] = y ? Role::x : Role::channel;
  if (y) all[*y] = Role::y;
  if (p) all[*p] = Role::polarity;
  return all;
}

bool lists_events(const std::filesystem::path& path, const RecordingOptions& options) {
  const std::unique_ptr<Rows> rows = open_rows(path);
  if (options.time_unit || EventColumns::named(*rows, options)) return true;
  if (rows->width != 4 || !rows->names.empty() || options.columns) return false;
  const std::vector<Seen> seen =
      survey_columns(*rows, [](const std::vector<Seen>&) { return true; });
  // Four channels of spikes fit too, but none of them rises past 1.
  return std::ranges::any_of(fitting_orders(seen), [&](const std::string& order) {
    const Seen& time = seen[order.find('t')];
    return time.rises && !time.is_polarity();
  });
}

}  // namespace spiketrace::data
