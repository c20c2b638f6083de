#include "recipe/run/live_source.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "data/recordings/decoder.h"
#include "data/tables/labels.h"
#include "data/unused_options.h"

namespace spiketrace::recipe {

LiveSource::LiveSource(DatasetOptions& options, const TargetColumns& targets, Read read,
                       Observer& observer)
    : read_(std::move(read)),
      observer_(observer),
      rows_(data::open_text_rows("standard input", std::bind_front(&LiveSource::pull, this),
                                 data::TextKind::stream)) {
  data::require_no_variable("standard input", options.recording);
  events_ = data::EventColumns::named(*rows_, options.recording);
  report_unused_options(options);
  const std::string given_names = options.recording.columns.value_or("");
  const bool names_label = given_names.find("label") != std::string::npos ||
                           given_names.find("target") != std::string::npos;
  if (!events_ || names_label) data::rename_columns(*rows_, options.recording);
  if (targets.count > 0) find_labels(targets);
  std::vector<data::Role> roles;
  if (events_) {
    if (!options.binning.sensor && !options.binning.crop && !options.inputs)
      fail("a stream of events does not say how large its sensor is; give --sensor WIDTH,HEIGHT");
    if (!events_->microseconds)
      observer_.warn("whole times are read as microseconds; --time-unit says otherwise");
    if (events_->p && events_->index_base == 1)
      fail(
          "on a stream, a polarity of 1 could then be ON or OFF; count from 0, and leave "
          "--index-base out");
    dims_ = frame_.emplace(options.binning, Sensor{1, 1}, !events_->y, options.inputs).dims();
    options.binning = frame_->binning();
    roles = events_->roles(*rows_);
    for (const std::size_t k : labels_) roles[k] = data::Role::label;
  } else {
    roles = series_.emplace(*rows_, options, labels_).roles;
    options.input_names = series_->input_names;
    if (options.encoding.name && (options.encoding.low.empty() || options.encoding.high.empty()))
      fail("a stream does not say what range it has; set low and high under [encoding]");
    dims_ = {data::Encoder(options.encoding, std::ssize(series_->values)).outputs()};
  }
  options_ = options;
  observer_.note(data::TableRoles(*rows_, roles, events_ ? "event" : "step").note);
  for (const std::string& warning : std::exchange(rows_->warnings, {})) observer_.warn(warning);
}

void LiveSource::report_unused_options(const DatasetOptions& options) const {
  const RecordingOptions& recording = options.recording;
  if (recording.cochlea) observer_.unused("standard input is no sound, so [cochlea] is not used");
  if (events_) {
    if (options.encoding.name)
      observer_.unused("standard input holds events, so the encoding is not used");
  } else if (data::is_for_events(options.binning) || recording.time_unit || recording.index_base) {
    observer_.unused(
        "standard input has a row for each step, so [binning], --time-unit and --index-base are "
        "not used; for events, give a header such as t,x,y,p");
  }
}

void LiveSource::find_labels(const TargetColumns& targets) {
  if (rows_->names.empty()) {
    for (std::size_t k = std::min(targets.count, rows_->width); k > 0; --k)
      labels_.push_back(rows_->width - k);
  } else if (targets.may_be_several) {
    labels_ = data::target_columns(*rows_);
  } else if (const std::optional<std::size_t> label = data::label_column(*rows_)) {
    labels_ = {*label};
  }
  label_cells_.resize(labels_.size());
  if (!labels_.empty() && labels_.size() < rows_->width) return;
  if (targets.count == 1)
    fail("standard input has no column of labels; call one 'label', or with no header put it last");
  fail(
      "standard input must have inputs and {} targets; call those target1, target2 and so on, or "
      "with no header put them last",
      targets.count);
}

void LiveSource::require_dims(const Dims& inputs) const {
  if (element_count(dims_) == element_count(inputs)) return;
  fail("standard input gives steps of shape {}, and the model takes {}; make them equal",
       to_string(dims_), to_string(inputs));
}

void LiveSource::pause() const {
  observer_.poll();
  if (visitor_.on_pause) visitor_.on_pause();
}

std::size_t LiveSource::pull(std::span<char> room) const {
  while (true) {
    pause();
    if (const std::optional<std::size_t> count = read_(room)) return *count;
  }
}

void LiveSource::for_each(LivePosition& position, Visitor visitor) {
  visitor_ = std::move(visitor);
  const std::size_t channels = element_count(dims_);
  if (position.open && (!events_ || position.open->input.size() != channels))
    fail("the saved stream is of events on {} channels, and standard input is not; use --init",
         position.open->input.size());
  if (position.open && !position.open->target.empty() &&
      position.open->target.size() != labels_.size())
    fail("the saved stream has {} targets at each step, and standard input has {}; use --init",
         position.open->target.size(), labels_.size());
  events_ ? read_events(position.open) : read_series(position);
  for (const std::string& warning : rows_->warnings) observer_.warn(warning);
}

const std::vector<double>& LiveSource::row_target() {
  bool has_changed = false;
  for (std::size_t k = 0; k < labels_.size(); ++k) {
    std::string cell = rows_->text(labels_[k]);
    has_changed |= cell != label_cells_[k];
    label_cells_[k] = std::move(cell);
  }
  if (has_changed) target_ = visitor_.target_of(label_cells_);
  return target_;
}

void LiveSource::read_series(LivePosition& position) {
  data::Encoder encoder(options_.encoding, std::ssize(series_->values));
  encoder.set_memory(position.encoder);
  const std::int64_t width = encoder.outputs();
  for (std::vector<double> row; rows_->next(); row.clear()) {
    series_->read(*rows_, row);
    const std::vector<double>& target = row_target();
    std::vector<Event> events;
    encoder.add(row, 0, events);
    std::vector<double> steps(encoder.steps_in_row() * width);
    for (const auto& [step, channel, value] : events) steps[step * width + channel] = value;
    for (std::int64_t step = 0; step < encoder.steps_in_row(); ++step)
      visitor_.on_step(std::span(steps).subspan(step * width, width), target);
    if (options_.encoding.name) position.encoder = encoder.memory();
    pause();
  }
}

/// A step has the label of its last event, which holds through the silence after it.
void LiveSource::read_events(std::optional<OpenStep>& open) {
  std::optional<data::StepClock> clock;
  bool has_warned = false;
  while (rows_->next()) {
    const SensorEvent event = events_->event(*rows_);
    const data::StoredTime time = events_->time(*rows_);
    if (!clock) clock = start_clock(open, time);
    const std::int64_t ahead = clock->step_of(time) - open->number;
    if (ahead > data::kMaxSteps)
      fail("{}: the time jumps by {} steps; check --dt and --time-unit", place(), ahead);
    if (ahead < 0 && !std::exchange(has_warned, true))
      observer_.warn(place() +
                     ": an event that comes after its step has ended counts in the current one");
    for (std::int64_t ended = 0; ended < ahead; ++ended) {
      end_step(*open);
      pause();
    }
    open->target = row_target();
    if (const std::optional<std::int64_t> channel = frame_->channel_of(event))
      open->input[*channel] = options_.binning.binary ? 1 : open->input[*channel] + 1;
  }
}

/// A resumed stream keeps its clock if `time` follows on, and is otherwise a new recording.
data::StepClock LiveSource::start_clock(std::optional<OpenStep>& open,
                                        const data::StoredTime& time) {
  constexpr double kMostSecondsAway = 60;
  if (open) {
    const data::StepClock clock(options_.binning, open->first_time, true);
    const std::int64_t ahead = clock.step_of(time) - open->number;
    if (ahead >= 0 && (ahead - 1) * *options_.binning.dt <= kMostSecondsAway) return clock;
    observer_.note(fmt::format(
        "the times do not go on within {} s of where the stream stopped, so its steps start anew",
        kMostSecondsAway));
    end_step(*open);
  }
  open = {.first_time = time, .input = std::vector<double>(element_count(dims_))};
  return {options_.binning, time, true};
}

void LiveSource::end_step(OpenStep& open) const {
  visitor_.on_step(open.input, open.target);
  std::ranges::fill(open.input, 0);
  ++open.number;
  open.was_predicted = false;
}

}  // namespace spiketrace::recipe
