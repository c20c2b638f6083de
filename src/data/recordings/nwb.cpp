// A column with a list in each row is ragged. Its lists lie end to end in one array, and a second,
// whose name ends in "_index", says where each ends.

#include "data/recordings/nwb.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <utility>

#include "base/fail.h"
#include "base/text.h"
#include "data/binning.h"
#include "data/recordings/decoder.h"
#include "data/recordings/spike_trains.h"
#include "data/tables/column_names.h"
#include "data/tables/roles.h"
#include "formats/hdf5_table.h"
#include "formats/text.h"

namespace spiketrace::data {
namespace {

constexpr std::int64_t kMostNwbRows = kMaxChannels;
constexpr const char* kTrialsTable = "intervals/trials";

std::vector<double> read_nwb_numbers(const formats::Hdf5File& file, const std::string& path) {
  formats::Hdf5Table column(file, path);
  if (column.width() != 1 || column.rows() > kMostNwbRows)
    fail<FileError>("'{}' in {} should list at most {} numbers; check the file with pynwb", path,
                    file.name(), kMostNwbRows);
  std::vector<double> numbers(column.rows());
  for (std::int64_t row = 0; row < column.rows();) {
    const formats::Numbers some = column.read(0, row);
    some.copy_to(std::span(numbers).subspan(row, some.count));
    row += some.count;
  }
  return numbers;
}

struct TrialColumn : TrialLabels {
  /// It is neither a time nor a measurement, and tells some trials from others.
  bool could_be_classes = false;
};

/// Nothing unless it has one text or number for each trial.
std::optional<TrialColumn> read_trial_column(const formats::Hdf5File& file, const std::string& name,
                                             std::int64_t trials) {
  const std::string path = fmt::format("{}/{}", kTrialsTable, name);
  if (!file.is_array(path)) return std::nullopt;
  const formats::Hdf5Array array(file, path);
  if (array.dims() != Dims{trials}) return std::nullopt;
  if (file.has(path + "_index")) {
    double row = 0;
    const auto ends_after_one = [&](double end) { return end == ++row; };
    if (!std::ranges::all_of(read_nwb_numbers(file, path + "_index"), ends_after_one))
      return std::nullopt;
  }
  TrialColumn column{{.column = name}, name != "id" && !name.ends_with("_time")};
  if (array.holds_text()) {
    for (const std::string& text : array.read_texts(trials))
      column.labels.push_back(formats::escape_stray_bytes(text));
  } else {
    formats::Hdf5Table numbers(file, path);
    if (numbers.width() != 1 || !numbers.names().empty()) return std::nullopt;
    for (std::int64_t row = 0; row < trials; ++row) {
      const formats::Numbers cell = numbers.read(0, row);
      const char* const truth = cell[0] != 0 ? "true" : "false";
      column.labels.push_back(numbers.holds_booleans() ? truth : cell.text(0));
    }
  }
  // A contrast of 0.25 may be a class, but a number that most trials have to themselves is none.
  const std::int64_t distinct = std::ssize(std::set(column.labels.begin(), column.labels.end()));
  column.could_be_classes &=
      distinct > 1 && (array.holds_text() ? distinct < trials : 2 * distinct <= trials);
  return column;
}

}  // namespace

bool is_nwb(const std::filesystem::path& path) {
  if (!formats::is_hdf5(formats::InputFile(path))) return false;
  const formats::Hdf5File file(path);
  return file.text_attribute("nwb_version") || file.has("nwb_version");
}

std::unique_ptr<Decoder> open_nwb(const std::filesystem::path& path,
                                  const RecordingOptions& options) {
  const formats::Hdf5File file(path);
  if (!file.has("units/spike_times") || !file.has("units/spike_times_index"))
    fail<FileError>(
        "{} is an NWB file without units/spike_times; name one of version 2 that has sorted spikes",
        file.name());
  const auto times = std::make_shared<formats::Hdf5Table>(file, "units/spike_times");
  SpikeTrains trains{.file = file.name(), .format = "NWB", .time_unit = "s"};
  std::vector<std::int64_t> starts{0};
  bool is_valid = times->width() == 1;
  for (const double end : read_nwb_numbers(file, "units/spike_times_index")) {
    is_valid = is_valid && end >= starts.back() && end <= times->rows() && end == std::floor(end);
    if (!is_valid) break;
    trains.counts.push_back(static_cast<std::int64_t>(end) - starts.back());
    starts.push_back(static_cast<std::int64_t>(end));
  }
  if (!is_valid || starts.back() != times->rows())
    fail<FileError>(
        "{} is damaged: units/spike_times_index does not rise to the {} entries of "
        "units/spike_times; use another copy",
        file.name(), times->rows());
  trains.read = [times, starts](std::size_t unit, std::int64_t spike) {
    return times->read(0, starts[unit] + spike);
  };
  return open_spike_trains(std::move(trains), options);
}

bool has_nwb_trials(const std::filesystem::path& path) {
  return is_nwb(path) && formats::Hdf5File(path).has(kTrialsTable);
}

TrialTimes read_trial_times(const std::filesystem::path& path) {
  const formats::Hdf5File file(path);
  TrialTimes times;
  times.starts = read_nwb_numbers(file, fmt::format("{}/start_time", kTrialsTable));
  times.stops = read_nwb_numbers(file, fmt::format("{}/stop_time", kTrialsTable));
  const std::int64_t count = std::ssize(times.starts);
  if (count == 0 || std::ssize(times.stops) != count)
    fail<FileError>("the trials of {} have {} start times and {} stop times; give each trial both",
                    file.name(), count, times.stops.size());
  for (std::int64_t k = 0; k < count; ++k) {
    const double length = times.stops[k] - times.starts[k];
    if (!(length >= 0 && std::isfinite(length)))
      fail<FileError>("trial {} of {} lasts from {} to {} s; give finite times, the earlier first",
                      k, file.name(), times.starts[k], times.stops[k]);
  }
  return times;
}

TrialLabels read_trial_labels(const std::filesystem::path& path, std::int64_t trials,
                              const std::optional<std::string>& wanted) {
  const formats::Hdf5File file(path);
  std::vector<TrialLabels> fitting;
  std::vector<std::string> all_names, fitting_names;
  for (const std::string& name : file.members(kTrialsTable)) {
    if (is_one_of(name, {"start_time", "stop_time"}) ||
        (name.ends_with("_index") &&
         file.has(fmt::format("{}/{}", kTrialsTable, name.substr(0, name.rfind('_'))))))
      continue;
    std::optional<TrialColumn> column = read_trial_column(file, name, trials);
    if (!column) continue;
    if (wanted ? name == *wanted : is_label_name(lower_case(name))) return std::move(*column);
    all_names.push_back(name);
    if (!column->could_be_classes) continue;
    fitting_names.push_back(name);
    fitting.push_back(std::move(*column));
  }
  if (wanted)
    fail("the trials of {} have no column '{}' with one value each; {}", file.name(), *wanted,
         suggest(*wanted, all_names));
  if (fitting.size() == 1) return std::move(fitting[0]);
  if (fitting.empty())
    fail("no column of the trials of {} looks like classes; choose one of {} with --columns",
         file.name(), list_briefly(all_names));
  fail("the trials of {} could be labelled by any of {}; choose one with --columns", file.name(),
       list_briefly(fitting_names));
}

}  // namespace spiketrace::data
