#include "data/read_sequences.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <utility>

#include "base/fail.h"
#include "base/text.h"
#include "data/encoder.h"
#include "data/recordings/binned_stream.h"
#include "data/shd.h"
#include "data/tables/column_names.h"
#include "data/tables/event_columns.h"
#include "data/tables/labels.h"
#include "data/tables/series.h"
#include "formats/hdf5_file.h"
#include "formats/npy.h"

namespace spiketrace::data {
namespace {

/// Past this share of non-zero entries, events take about as much room as a float32 array.
constexpr double kMaxEventDensity = 0.25;

bool fits_event(double value) {
  return std::abs(value) <= std::numeric_limits<float>::max() && static_cast<float>(value) == value;
}

Sequences read_array(formats::NpyFile& file, const std::string& name) {
  file.require_whole();
  const Dims& dims = file.dims();
  if (dims.size() < 3 || element_count(dims) == 0) {
    fail("{} has the shape {}; inputs are [samples, time, channels], with at least one of each",
         name, to_string(dims));
  }
  const std::int64_t channels = element_count(dims) / dims[0] / dims[1];
  if (dims[0] > kMaxSamples || dims[1] > kMaxSteps || channels > kMaxChannels) {
    fail("{} has the shape {}, past the limits of {} samples, {} steps and {} channels; split it",
         name, to_string(dims), kMaxSamples, kMaxSteps, kMaxChannels);
  }
  Sequences inputs{.file = name, .channels = channels};
  inputs.lengths.assign(dims[0], dims[1]);

  auto room = static_cast<std::int64_t>(kMaxEventDensity * element_count(dims));
  bool sparse = true;
  for (std::int64_t sample = 0; sample < dims[0]; ++sample) {
    const std::vector<double> values = file.read_row(sample).to_doubles();
    std::vector<Event> events;
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      if (values[i] == 0) continue;
      if (!std::isfinite(values[i])) {
        fail("{}: sample {}, step {}, channel {} is {}; replace it with a finite number",
             inputs.file, sample, i / channels, i % channels, values[i]);
      }
      sparse = sparse && fits_event(values[i]) && --room >= 0;
      if (!sparse) continue;
      events.push_back({static_cast<std::int32_t>(i / channels),
                        static_cast<std::int32_t>(i % channels), static_cast<float>(values[i])});
    }
    if (sparse) inputs.events.emplace_back(events.begin(), events.end());
  }
  if (!sparse) {
    inputs.events.clear();
    inputs.dense = file.read();
  }
  return inputs;
}

/// The first of a .npz file's arrays that `fits`, or "".
std::string find_array(
    const formats::NpzFile& archive,
    const std::function<bool(const std::string&, const formats::NpyFile&)>& fits) {
  for (const std::string& name : archive.names()) {
    if (fits(name, formats::NpyFile(archive, name))) return name;
  }
  return "";
}

bool names_labels(const std::string& name) {
  const std::string word = words_of(lower_case(name))[0];
  return word == "y" || is_label_name(word);
}

bool is_input_array(const std::string& name, const formats::NpyFile& array) {
  return array.dims().size() > 2 && !names_labels(name);
}

/// Refuses a file of a data set whose columns are not those of the first.
void require_same_columns(const Rows& rows, const SeriesColumns& columns, const Rows& first_rows,
                          const SeriesColumns& first) {
  const auto names_of = [](const Rows& table, const SeriesColumns& series) {
    std::vector<std::string> names;
    for (const std::size_t k : series.values) names.push_back(table.shown_name(k));
    names.insert(names.end(), series.extra.begin(), series.extra.end());
    return names;
  };
  const auto has_names = [](const Rows& table) {
    return !table.names.empty() && !table.is_header_doubtful;
  };
  const std::vector<std::string> own = names_of(rows, columns), other = names_of(first_rows, first);
  const bool only_one_has_names = (has_names(rows) && first_rows.names.empty()) ||
                                  (has_names(first_rows) && rows.names.empty());
  if (own.size() != other.size() || columns.values.size() != first.values.size() ||
      only_one_has_names)
    fail("{} has the values {}, and {} has {}; give them the same columns", first_rows.file,
         list_briefly(other), rows.file, list_briefly(own));
}

}  // namespace

Sequences encode_series(const std::vector<std::vector<double>>& series, std::int64_t channels,
                        Encoding& encoding) {
  encoding = with_range(encoding, series, channels);
  Sequences inputs;
  for (const std::vector<double>& values : series) {
    Encoder encoder(encoding, channels);
    std::vector<Event>& events = inputs.events.emplace_back();
    const std::int64_t rows = std::ssize(values) / channels;
    for (std::int64_t row = 0; row < rows; ++row)
      encoder.add(std::span(values).subspan(row * channels, channels), row * encoder.steps_in_row(),
                  events);
    inputs.lengths.push_back(rows * encoder.steps_in_row());
    inputs.channels = encoder.outputs();
  }
  return inputs;
}

bool holds_samples(const std::filesystem::path& path) {
  const formats::InputFile file(path);
  if (formats::is_npz(file)) return !find_array(formats::NpzFile(path), is_input_array).empty();
  if (formats::is_hdf5(file)) return !is_hdf5_recording(path);
  return formats::is_npy(file) && formats::NpyFile(path).dims().size() > 2;
}

bool holds_series(const std::filesystem::path& path, const DatasetOptions& options) {
  if (const formats::InputFile file(path); file.size() == 0 || !is_table(file)) return false;
  return options.encoding.name || !lists_events(path, options.recording);
}

LabelledSequences read_samples(const std::filesystem::path& path, DatasetOptions& options) {
  const formats::InputFile file(path);
  if (formats::is_hdf5(file)) {
    if (options.binning.crop || options.binning.downsample > 1)
      fail("{} has channels and no sensor; leave --crop and --downsample out", file.name());
    Sequences inputs = read_shd_spikes(path, options.binning, options.recording);
    return {std::move(inputs),
            options.labels ? std::nullopt : std::optional(read_shd_labels(path))};
  }
  LabelledSequences result;
  std::string member;
  std::optional<formats::NpzFile> archive;
  if (formats::is_npz(file)) {
    archive.emplace(path);
    member = find_array(*archive, is_input_array);
    const std::string labels = find_array(
        *archive,
        [](const std::string& name, const formats::NpyFile&) { return names_labels(name); });
    const auto is_another = [&](const std::string& name, const formats::NpyFile& array) {
      return name != member && name != labels &&
             (is_input_array(name, array) || names_labels(name));
    };
    if (!find_array(*archive, is_another).empty())
      fail(
          "{} has the arrays {}, and it is unclear which to use; save one set to a file, as "
          "x and y",
          file.name(), join(archive->names()));
    if (!labels.empty()) result.labels = formats::NpyFile(*archive, labels).read();
  }
  formats::NpyFile array = archive ? formats::NpyFile(*archive, member) : formats::NpyFile(path);
  result.inputs = read_array(array, file.name());
  if (!options.encoding.name) return result;
  std::vector<std::vector<double>> series;
  for (std::int64_t k = 0; k < array.dims()[0]; ++k)
    series.push_back(array.read_row(k).to_doubles());
  result.inputs = encode_series(series, result.inputs.channels, options.encoding);
  return result;
}

void show_event_columns(const std::filesystem::path& path, const RecordingOptions& options,
                        Sequences& inputs) {
  if (!is_table(formats::InputFile(path))) return;
  const std::unique_ptr<Rows> rows = open_rows(path);
  const TableRoles table(*rows, EventColumns::inferred(*rows, options).roles(*rows), "event");
  inputs.roles = table.columns;
  inputs.notes.push_back(table.note);
}

Sequences read_recordings(const std::vector<std::filesystem::path>& files,
                          DatasetOptions& options) {
  std::vector<Summary> summaries;
  Sensor found;
  for (const std::filesystem::path& file : files) {
    const Summary& summary = summaries.emplace_back(file, options.recording);
    found = {std::max(found.width, summary.sensor().width),
             std::max(found.height, summary.sensor().height)};
    if (summary.info.has_one_axis != summaries[0].info.has_one_axis)
      fail("only one of {} and {} has a y; give recordings of one kind", files[0].string(),
           file.string());
  }
  const Frame frame(options.binning, found, summaries[0].info.has_one_axis, options.inputs);
  options.binning = frame.binning();
  Sequences inputs{.channels = element_count(frame.dims()), .binned = true};
  if (frame.dims().size() > 1) inputs.frame = frame.dims();
  show_event_columns(files[0], options.recording, inputs);
  bool has_late_start = false;
  for (std::size_t k = 0; k < files.size(); ++k) {
    BinnedStream stream(files[k], options.recording, summaries[k], frame);
    if (stream.steps() > kMaxSteps)
      fail("{} would have {} steps, and the limit is {}; check --dt and --time-unit",
           files[k].string(), stream.steps(), kMaxSteps);
    inputs.events.push_back(stream.take(stream.steps()));
    inputs.lengths.push_back(stream.steps());
    inputs.cut += stream.cut;
    inputs.cropped += stream.cropped;
    if (stream.late_start_warning && !std::exchange(has_late_start, true))
      inputs.warnings.push_back(*stream.late_start_warning);
    // What is said of one file's units would be said of all.
    std::ranges::copy_if(summaries[k].info.warnings, std::back_inserter(inputs.warnings),
                         [&](const std::string& warning) {
                           return k == 0 || warning.find("--time-unit") == std::string::npos;
                         });
  }
  return inputs;
}

LabelledSequences read_series(const std::vector<std::filesystem::path>& files,
                              DatasetOptions& options, bool cuts, std::optional<TargetKind> kind) {
  constexpr std::int64_t kRowsInSample = 100;
  std::vector<std::vector<double>> series;
  std::vector<std::string> labels, warnings;
  std::unique_ptr<Rows> first_rows;
  std::optional<SeriesColumns> first;
  std::set<std::vector<std::string>> headers;
  const std::int64_t window = options.binning.steps.value_or(kRowsInSample);
  for (const std::filesystem::path& file : files) {
    std::unique_ptr<Rows> rows = open_rows(file);
    rename_columns(*rows, options.recording);
    const std::size_t file_warnings = rows->warnings.size();
    std::vector<std::size_t> label;
    if (const auto column = cuts ? label_column(*rows) : std::nullopt) label.push_back(*column);
    const SeriesColumns columns(*rows, options, label);
    // What is said of a header is said once, however many files have it.
    if (!headers.insert(rows->headings).second) rows->warnings.resize(file_warnings);
    if (first) require_same_columns(*rows, columns, *first_rows, *first);
    std::int64_t row = 0;
    for (; rows->next(); ++row) {
      if (row == 0 || (!label.empty() && row % window == 0)) series.emplace_back();
      columns.read(*rows, series.back());
      if (!label.empty()) labels.push_back(label_text(*rows, label[0], kind));
    }
    if (row == 0) fail<FileError>("{} has no rows; give one for each step", file.string());
    std::ranges::copy(rows->warnings, std::back_inserter(warnings));
    if (first) continue;
    options.input_names = columns.input_names;
    first = columns;
    first_rows = std::move(rows);
  }
  const std::int64_t channels = std::ssize(first->values);
  LabelledSequences result{encode_series(series, channels, options.encoding)};
  const TableRoles table(*first_rows, first->roles, "step");
  result.inputs.roles = table.columns;
  result.inputs.notes = {table.note};
  result.inputs.warnings = warnings;
  if (labels.empty()) return result;
  const std::int64_t steps = result.inputs.longest(),
                     repeats = steps * channels / std::ssize(series[0]);
  const std::vector<double> numbers = number_labels(labels, options.classes, files[0].string());
  result.labels = Tensor::full({std::ssize(series), steps, 1}, kNoLabel);
  for (std::int64_t i = 0; i < std::ssize(numbers) * repeats; ++i)
    result.labels->values<double>()[i] = numbers[i / repeats];
  if (std::ranges::all_of(numbers, [](double number) { return number == std::floor(number); }))
    result.labels = Tensor(*result.labels, DType::int64);
  return result;
}

}  // namespace spiketrace::data
