#include "data/input_stream.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/fail.h"
#include "data/encoder.h"
#include "data/read_sequences.h"
#include "data/recordings/binned_stream.h"
#include "data/tables/series.h"
#include "learn/port_set.h"

namespace spiketrace::data {
namespace {

constexpr std::int64_t kStepsInBlock = 256;
using VisitInput = std::function<void(const Input&)>;

Sequences stream_sample(const std::filesystem::path& path, DatasetOptions options,
                        const VisitInput& visit) {
  options.labels = path;  // None are read.
  Sequences inputs = read_samples(path, options).inputs;
  inputs.file = path.string();
  inputs.require_model(*options.inputs);
  const std::int64_t sample = options.recording.sample;
  if (sample >= inputs.size())
    fail("{} has no sample {}; give --sample from 0 to {}", inputs.file, sample, inputs.size() - 1);
  if (!inputs.dense) {
    visit(EventInput{inputs.lengths[sample], {inputs.events[sample]}});
  } else {
    const std::span<const std::byte> bytes = inputs.dense->bytes();
    const Dims dims = prepend({inputs.lengths[sample], 1}, *options.inputs);
    visit(TensorView{&bytes[bytes.size() / inputs.size() * sample], inputs.dense->dtype(), dims,
                     row_major_strides(dims)});
  }
  return inputs;
}

Sequences stream_series(const std::filesystem::path& path, const DatasetOptions& options,
                        const VisitInput& visit) {
  const std::unique_ptr<Rows> rows = open_rows(path);
  rename_columns(*rows, options.recording);
  const SeriesColumns columns(*rows, options);
  const std::size_t channels = columns.values.size();
  Encoder encoder(options.encoding, std::ssize(columns.values));
  Sequences inputs{.file = path.string(), .channels = encoder.outputs()};
  inputs.notes = {TableRoles(*rows, columns.roles, "step").note};
  inputs.require_model(*options.inputs);
  for (bool has_more = true; has_more;) {
    std::vector<double> values;
    while (values.size() < kStepsInBlock * channels && (has_more = rows->next()))
      columns.read(*rows, values);
    const auto count = static_cast<std::int64_t>(values.size() / channels);
    std::vector<Event> events;
    for (std::int64_t row = 0; options.encoding.name && row < count; ++row)
      encoder.add(std::span(values).subspan(row * channels, channels), row * encoder.steps_in_row(),
                  events);
    if (count > 0 && options.encoding.name)
      visit(EventInput{count * encoder.steps_in_row(), {events}});
    if (count > 0 && !options.encoding.name)
      visit(Tensor::from(prepend({count, 1}, *options.inputs), values).view());
  }
  inputs.warnings = rows->warnings;
  return inputs;
}

Sequences stream_recording(const std::filesystem::path& path, const DatasetOptions& options,
                           const VisitInput& visit) {
  const Summary summary(path, options.recording);
  const Frame frame(options.binning, summary.sensor(), summary.info.has_one_axis, options.inputs);
  Sequences inputs{.file = path.string(),
                   .channels = element_count(frame.dims()),
                   .binned = true,
                   .frame = frame.dims(),
                   .warnings = summary.info.warnings};
  inputs.require_model(*options.inputs);
  show_event_columns(path, options.recording, inputs);
  BinnedStream stream(path, options.recording, summary, frame);
  if (stream.late_start_warning) inputs.warnings.push_back(*stream.late_start_warning);
  if (stream.start() != 0)
    inputs.warnings.push_back(
        fmt::format("step 0 of {} begins at {} µs", inputs.file, stream.start()));
  for (std::int64_t first = 0; first < stream.steps(); first += kStepsInBlock) {
    const std::int64_t count = std::min(kStepsInBlock, stream.steps() - first);
    const std::vector<Event> events = stream.take(count);
    visit(EventInput{count, {events}});
  }
  inputs.cut = stream.cut;
  inputs.cropped = stream.cropped;
  return inputs;
}

}  // namespace

void stream_input(const std::filesystem::path& path, const DatasetOptions& options,
                  const VisitInput& visit, const std::function<void(const std::string&)>& note,
                  const std::function<void(const std::string&)>& warn) {
  // A table with a column for each of the model's inputs, and no header to say otherwise, is steps.
  const auto has_a_column_for_each_input = [&] {
    if (const formats::InputFile file(path); file.size() == 0 || !is_table(file) ||
                                             options.recording.columns ||
                                             options.recording.time_unit)
      return false;
    const std::unique_ptr<Rows> rows = open_rows(path);
    return rows->names.empty() && std::cmp_equal(rows->width, element_count(*options.inputs));
  };
  const Sequences inputs = holds_samples(path) ? stream_sample(path, options, visit)
                           : has_a_column_for_each_input() || holds_series(path, options)
                               ? stream_series(path, options, visit)
                               : stream_recording(path, options, visit);
  std::ranges::for_each(inputs.notes, note);
  std::ranges::for_each(inputs.all_warnings(), warn);
}

}  // namespace spiketrace::data
