#include "cli/live_source.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "cli/console.h"

namespace spiketrace::cli {
namespace {

std::atomic<bool> is_asked_to_stop = false;

/// Puts the earlier handlers back when it is destroyed.
std::shared_ptr<void> catch_signals() {
  constexpr std::array kSignals{SIGINT, SIGTERM, SIGPIPE};
  is_asked_to_stop = false;
  std::array<void (*)(int), kSignals.size()> earlier{};
  for (std::size_t k = 0; k < earlier.size(); ++k)
    earlier[k] = std::signal(kSignals[k], [](int) { is_asked_to_stop = true; });
  return {nullptr, [=](void*) {
            for (std::size_t k = 0; k < earlier.size(); ++k) std::signal(kSignals[k], earlier[k]);
          }};
}

void stop_if_asked() {
  if (is_asked_to_stop) throw StopRequested();
}

}  // namespace

LiveSource::LiveSource(DatasetOptions& options)
    : handlers_(catch_signals()),
      rows_(
          formats::open_text_rows("standard input", std::bind_front(&LiveSource::pull, this), 1)) {
  const std::optional<std::size_t> label = data::label_column(*rows_);
  if (rows_->width < 2 || (!label && !rows_->names.empty()))
    fail("standard input has no column of labels; call one 'label', or with no header put it last");
  label_ = label.value_or(rows_->width - 1);
  if (events_ = data::EventColumns::named(*rows_, options.recording); events_) {
    if (!options.binning.sensor && !options.binning.crop && !options.inputs)
      fail("a stream of events does not say how large its sensor is; give --sensor WIDTH,HEIGHT");
    if (!events_->microseconds)
      warn("whole times are read as microseconds; --time-unit says otherwise");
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
  constexpr int kMillisecondsBetweenChecks = 100;
  std::fflush(stdout);
  for (pollfd input{STDIN_FILENO, POLLIN, 0};;) {
    stop_if_asked();
    if (::poll(&input, 1, kMillisecondsBetweenChecks) <= 0) {
      if (idle_) idle_();
      continue;
    }
    const ssize_t count = ::read(STDIN_FILENO, room.data(), room.size());
    if (count >= 0) return count;
    if (errno != EINTR && errno != EAGAIN) formats::fail_with_errno("read", "standard input");
  }
}

void LiveSource::for_each(const Visit& visit, const std::function<void()>& idle) {
  idle_ = idle;
  const auto checked = [&](std::span<const double> input, const std::string& label) {
    stop_if_asked(), visit(input, label);
  };
  events_ ? read_events(checked) : read_series(checked);
  std::ranges::for_each(rows_->warnings, warn);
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
    if (!clock) clock.emplace(options_.binning, event.t, true);
    const std::int64_t due = clock->step_of(event.t);
    if (due - step > data::kMaxSteps)
      fail("{}: the time jumps by {} steps; check --dt and --time-unit", place(), due - step);
    if (due < step && !std::exchange(has_warned, true))
      warn(place() + ": an event that comes after its step has ended counts in the current one");
    for (; step < due; ++step) visit(input, label), std::ranges::fill(input, 0);
    if (const std::optional<std::int64_t> channel = frame_->channel_of(event))
      input[*channel] = options_.binning.binary ? 1 : input[*channel] + 1;
  }
  if (clock) visit(input, label);
}

}  // namespace spiketrace::cli
