#include "learn/event_rows.h"

#include <algorithm>
#include <atomic>

#include "base/dispatch.h"
#include "base/prefetch.h"
#include "events/kernels/kernels.h"
#include "learn/event_check.h"

namespace spiketrace {
namespace {

/// Calls `visit(sample)`, for work on so many of the input's steps. That is on the device's threads
/// if their events or their rows are enough to repay waking those.
void share_events(Device& device, const EventInput& input, std::int64_t steps, const auto& visit) {
  constexpr double kFewEvents = 1 << 14;
  double events = 0;
  for (const std::span<const Event> sample : input.samples) events += sample.size();
  if (events * steps > kFewEvents * input.steps)
    return device.share(std::ssize(input.samples), visit);
  share_samples(device, std::ssize(input.samples), std::max<std::int64_t>(steps, 1), visit);
}

std::span<const Event> events_in(std::span<const Event> events, StepRange range) {
  return {std::ranges::lower_bound(events, range.first, {}, &Event::step),
          std::ranges::lower_bound(events, range.first + range.count, {}, &Event::step)};
}

bool pack_sample(std::span<const Event> events, StepRange range, std::int64_t width,
                 const HostRows& rows, std::int64_t sample) {
  for (std::int64_t t = 0; t < range.count; ++t)
    std::fill_n(rows.row<Word>(sample, t), words_for(width), 0);
  for (const auto& [step, channel, value] : events) {
    Word& word = rows.row<Word>(sample, step - range.first)[channel / kWordBits];
    const Word bit = Word{1} << channel % kWordBits;
    if (value != 1 || (word & bit) != 0) return false;
    word |= bit;
  }
  return true;
}

template <class T>
void spread_sample(std::span<const Event> events, StepRange range, std::int64_t width,
                   const HostRows& rows, std::int64_t sample) {
  auto event = events.begin();
  for (std::int64_t t = 0; t < range.count; ++t) {
    T* const row = rows.row<T>(sample, t);
    std::fill_n(row, width, 0);
    for (; event != events.end() && event->step == range.first + t; ++event)
      row[event->channel] += event->value;
  }
}

template <class T>
void list_sample(std::span<const Event> events, StepRange range, std::int64_t width,
                 const HostRows& bit_rows, const HostRows& value_rows, std::int64_t sample) {
  // Another core has usually had both the events and the rows last, and its cache is far away.
  constexpr std::int64_t kStepsAhead = 6;
  const std::int64_t usual = std::ssize(events) / range.count + 1;
  const Event* event = events.data();
  const Event* const end = event + events.size();
  for (std::int64_t t = 0; t < range.count; ++t) {
    if (t + kStepsAhead < range.count) prefetch(value_rows.row<T>(sample, t + kStepsAhead), usual);
    if (end - event > (kStepsAhead + 1) * usual) prefetch(event + kStepsAhead * usual, usual);
    Word* const bits = bit_rows.row<Word>(sample, t);
    T* value = value_rows.row<T>(sample, t);
    std::fill_n(bits, words_for(width), 0);
    for (const std::int64_t step = range.first + t; event != end && event->step == step; ++event) {
      const std::uint32_t channel = event->channel;
      bits[channel / kWordBits] |= Word{1} << channel % kWordBits;
      *value++ = event->value;
    }
  }
}

}  // namespace

bool check_events(Device& device, const EventInput& input, std::int64_t width) {
  std::vector<EventFindings> findings(input.samples.size());
  share_events(device, input, input.steps, [&](std::int64_t sample) {
    findings[sample] = inspect_events(input.samples[sample], input.steps, width);
  });
  for (std::size_t sample = 0; sample < findings.size(); ++sample) {
    const Event* const event = findings[sample].unsound;
    if (event == nullptr) continue;
    fail(
        "sample {} has an event of value {} at step {}, channel {}; give finite events in order of "
        "step, within {} steps and {} channels",
        sample, event->value, event->step, event->channel, input.steps, width);
  }
  return std::ranges::all_of(findings, &EventFindings::is_list);
}

std::int64_t EventBlock::count() const {
  std::int64_t events = 0;
  for (const std::span<const Event> sample : input.samples)
    events += std::ssize(events_in(sample, range));
  return events;
}

bool EventBlock::write_bits(const HostRows& rows) const {
  std::atomic<bool> binary = true;
  share_events(device, input, range.count, [&](std::int64_t b) {
    if (binary && !pack_sample(events_in(input.samples[b], range), range, width, rows, b))
      binary = false;
  });
  return binary;
}

void EventBlock::write_reals(DType dtype, const HostRows& rows) const {
  device.share(std::ssize(input.samples), [&](std::int64_t b) {
    with_real_type(dtype, [&]<class T>(T) {
      spread_sample<T>(events_in(input.samples[b], range), range, width, rows, b);
    });
  });
}

void EventBlock::write_lists(DType dtype, const HostRows& bits, const HostRows& values) const {
  share_events(device, input, range.count, [&](std::int64_t b) {
    with_real_type(dtype, [&]<class T>(T) {
      list_sample<T>(events_in(input.samples[b], range), range, width, bits, values, b);
    });
  });
}

}  // namespace spiketrace
