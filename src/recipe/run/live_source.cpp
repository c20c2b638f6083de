#include "recipe/run/live_source.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/fail.h"

namespace spiketrace::recipe {

LiveSource::LiveSource(DatasetOptions& options, Read read, Observer& observer)
    : read_(std::move(read)),
      observer_(observer),
      rows_(data::open_text_rows("standard input", std::bind_front(&LiveSource::pull, this), 1)) {
  const std::optional<std::size_t> label = data::label_column(*rows_);
  if (rows_->width < 2 || (!label && !rows_->names.empty()))
    fail("standard input has no column of labels; call one 'label', or with no header put it last");
  label_ = label.value_or(rows_->width - 1);
  if (events_ = data::EventColumns::named(*rows_, options.recording); events_) {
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
  } else {
    std::erase(series_.emplace(*rows_).values, label_);
    if (options.encoding.name && (options.encoding.low.empty() || options.encoding.high.empty()))
      fail("a stream does not say what range it has; set low and high under [encoding]");
    dims_ = {data::Encoder(options.encoding, std::ssize(series_->values)).outputs()};
  }
  options_ = options;
}

std::size_t LiveSource::pull(std::span<char> room) const {
  while (true) {
    observer_.poll();
    if (const std::optional<std::size_t> count = read_(room)) return *count;
    if (idle_) idle_();
  }
}

void LiveSource::for_each(const Visit& visit, const std::function<void()>& idle) {
  idle_ = idle;
  const auto checked = [&](std::span<const double> input, const std::string& label) {
    observer_.poll();
    visit(input, label);
  };
  events_ ? read_events(checked) : read_series(checked);
  for (const std::string& warning : rows_->warnings) observer_.warn(warning);
}

void LiveSource::read_series(const Visit& visit) {
  data::Encoder encoder(options_.encoding, std::ssize(series_->values));
  for (std::vector<double> row; rows_->next(); row.clear()) {
    series_->read(*rows_, row);
    std::vector<Event> events;
    encoder.add(row, 0, events);
    std::vector<double> steps(encoder.steps_in_row() * encoder.outputs());
    for (const auto& [step, channel, value] : events)
      steps[step * encoder.outputs() + channel] = value;
    for (std::int64_t step = 0; step < encoder.steps_in_row(); ++step)
      visit(std::span(steps).subspan(step * encoder.outputs(), encoder.outputs()),
            rows_->text(label_));
  }
}

/// A step has the label of its last event, which holds through the silence after it.
void LiveSource::read_events(const Visit& visit) {
  std::optional<data::StepClock> clock;
  std::vector<double> input(element_count(dims_));
  std::string label;
  bool has_warned = false;
  for (std::int64_t step = 0; rows_->next(); label = rows_->text(label_)) {
    const SensorEvent event = events_->event(*rows_);
    if (!clock) clock.emplace(options_.binning, events_->time(*rows_), true);
    const std::int64_t due = clock->step_of(events_->time(*rows_));
    if (due - step > data::kMaxSteps)
      fail("{}: the time jumps by {} steps; check --dt and --time-unit", place(), due - step);
    if (due < step && !std::exchange(has_warned, true))
      observer_.warn(place() +
                     ": an event that comes after its step has ended counts in the current one");
    for (; step < due; ++step) visit(input, label), std::ranges::fill(input, 0);
    if (const std::optional<std::int64_t> channel = frame_->channel_of(event))
      input[*channel] = options_.binning.binary ? 1 : input[*channel] + 1;
  }
  if (clock) visit(input, label);
}

}  // namespace spiketrace::recipe
