#include "data/input_stream.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/fail.h"
#include "data/encoder.h"
#include "data/read_dataset.h"
#include "data/recordings/binned_stream.h"
#include "data/sets/recordings.h"
#include "data/sets/series.h"
#include "data/tables/series.h"
#include "data/unused_options.h"
#include "formats/unpack.h"
#include "learn/port_set.h"

namespace spiketrace::data {
namespace {

constexpr std::int64_t kStepsInBlock = 256;
using VisitInput = std::function<void(const Input&)>;

InputFacts stream_sample(const std::filesystem::path& path, DatasetOptions options,
                         const VisitInput& visit) {
  OpenSamples samples = open_samples(path, options);
  InputFacts& facts = samples.facts;
  const std::int64_t index = options.recording.sample;
  const std::int64_t count = samples.source->samples_before(samples.source->parts());
  if (index < 0 || index >= count)
    fail("{} has no sample {}; give --sample from 0 to {}", facts.file, index, count - 1);
  samples.source->read(
      samples.source->part_of(index), [&](std::int64_t found, const Sample& sample) {
        if (found != index) return;
        facts.count(sample);
        facts.require_model(*options.inputs);
        if (facts.dense) {
          visit(sample.values.reshaped(prepend({sample.steps, 1}, *options.inputs)).view());
        } else {
          visit(EventInput{sample.steps, {sample.events}});
        }
      });
  return facts;
}

InputFacts stream_series(const std::filesystem::path& path, const DatasetOptions& options,
                         const VisitInput& visit) {
  const std::unique_ptr<Rows> rows = open_rows(path);
  rename_columns(*rows, options.recording);
  const SeriesColumns columns(*rows, options);
  const std::size_t channels = columns.values.size();
  Encoder encoder(options.encoding, std::ssize(columns.values));
  InputFacts inputs{.file = path.string(), .channels = encoder.outputs()};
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

InputFacts stream_recording(const std::filesystem::path& path, const DatasetOptions& options,
                            const VisitInput& visit) {
  const Summary summary(path, options.recording);
  const Frame frame(options.binning, summary.sensor(), summary.info.has_one_axis, options.inputs);
  InputFacts inputs{.file = path.string(),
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

InputFacts stream_file(const std::filesystem::path& path, const DatasetOptions& options,
                       const VisitInput& visit) {
  // A table with a column for each of the model's inputs, and no header to say otherwise, is steps.
  const auto has_a_column_for_each_input = [&] {
    if (const formats::InputFile file(path); file.size() == 0 || !is_table(file) ||
                                             options.recording.columns ||
                                             options.recording.time_unit)
      return false;
    const std::unique_ptr<Rows> rows = open_rows(path);
    return rows->names.empty() && std::cmp_equal(rows->width, element_count(*options.inputs));
  };
  const bool is_file_of_samples = holds_samples(path, options.recording);
  InputFacts facts;
  if (is_file_of_samples) {
    facts = stream_sample(path, options, visit);
  } else if (has_a_column_for_each_input() || holds_series(path, options)) {
    facts = stream_series(path, options, visit);
  } else {
    facts = stream_recording(path, options, visit);
  }
  warn_of_unused_options(options, is_file_of_samples, facts);
  return facts;
}

}  // namespace

void stream_input(const std::filesystem::path& path, const DatasetOptions& options,
                  const VisitInput& visit, const std::function<void(const std::string&)>& note,
                  const std::function<void(const std::string&)>& warn) {
  const formats::Unpacked unpacked(path);
  const InputFacts facts =
      unpacked.read([&](const auto& file) { return stream_file(file, options, visit); });
  for (const std::string& text : facts.notes) note(unpacked.renamed(text));
  for (const std::string& text : facts.all_warnings()) warn(unpacked.renamed(text));
}

}  // namespace spiketrace::data
