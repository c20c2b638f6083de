#include "data/encoder.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <string>

#include "base/fail.h"
#include "base/text.h"
#include "data/binning.h"

namespace spiketrace::data {
namespace {

/// Unless `value` is 0. It was made from `row`.
void append_event(std::int64_t step, std::int64_t output, double value, std::span<const double> row,
                  std::vector<Event>& events) {
  const std::int64_t channel = output < std::ssize(row) ? output : output - std::ssize(row);
  if (!std::isfinite(row[channel]) || !(std::abs(value) <= std::numeric_limits<float>::max()))
    fail("channel {} of the series is {}; give finite numbers that float32 holds", channel,
         row[channel]);
  if (value != 0)
    events.push_back({static_cast<std::int32_t>(step), static_cast<std::int32_t>(output),
                      static_cast<float>(value)});
}

}  // namespace

Encoder::Encoder(const Encoding& encoding, std::int64_t channels)
    : encoding_(encoding), channels_(channels) {
  if (!encoding.name) return;
  const std::vector<std::string> names = encoding_names();
  const auto found = std::ranges::find(names, *encoding.name);
  if (found == names.end())
    fail("unknown encoding '{}'; {}", *encoding.name, suggest(*encoding.name, names));
  kind_ = static_cast<Kind>(found - names.begin() + 1);
  if (kind_ != Kind::delta) steps_ = encoding.steps;
  if (steps_ < 1 || steps_ > 1 << 12 || !(encoding.threshold >= 1e-6))
    fail(
        "the encoding has {} steps and the threshold {}; give 1 to 4096 steps, and a threshold of "
        "1e-6 or more",
        steps_, encoding.threshold);
  for (std::vector<double>* end : {&encoding_.low, &encoding_.high}) {
    if (end->size() == 1) end->resize(channels, end->front());
    if (std::ssize(*end) != channels)
      fail(
          "encoding.low and encoding.high have {} and {} numbers; give each one, or {}, for the "
          "channels",
          encoding.low.size(), encoding.high.size(), channels);
  }
  for (std::int64_t k = 0; k < channels; ++k) {
    const double low = encoding_.low[k], high = encoding_.high[k];
    if (!(low <= high && std::isfinite(high - low)))
      fail("the encoding's range is {} to {}; give finite numbers, the lower first", low, high);
  }
}

double Encoder::scaled(std::span<const double> row, std::int64_t channel) const {
  const double low = encoding_.low[channel], span = encoding_.high[channel] - low;
  return (row[channel] - low) / (span > 0 ? span : 1);
}

double Encoder::spikes(double level, std::int64_t output, std::int64_t step) {
  // Ten tenths make a spike, though they add up to less than 1.
  constexpr double kSlack = 1e-9;
  if (kind_ == Kind::delta) {
    double& last = memory_[output % channels_];
    const double direction = output < channels_ ? 1 : -1;
    const double count =
        std::max(std::floor(direction * (level - last) / encoding_.threshold + kSlack), 0.0);
    last += direction * count * encoding_.threshold;
    return count;
  }
  level = std::clamp(level, 0.0, 1.0);
  if (kind_ == Kind::latency)
    return level > 0 && step == std::lround((1 - level) * (steps_ - 1)) ? 1 : 0;
  const double count = std::floor((memory_[output] += level) + kSlack);
  memory_[output] -= count;
  return count;
}

void Encoder::add(std::span<const double> row, std::int64_t first_step,
                  std::vector<Event>& events) {
  row = row.first(channels_);
  if (first_step + steps_ > kMaxSteps)
    fail("the series has more than {} steps, the limit; split it", kMaxSteps);
  if (kind_ == Kind::none) {
    for (std::int64_t channel = 0; channel < channels_; ++channel)
      append_event(first_step, channel, row[channel], row, events);
    return;
  }
  for (std::int64_t k = std::ssize(memory_); k < channels_; ++k)
    memory_.push_back(kind_ == Kind::delta ? scaled(row, k) : 0);
  for (std::int64_t step = 0; step < steps_; ++step) {
    for (std::int64_t output = 0; output < outputs(); ++output) {
      const double count = spikes(scaled(row, output % channels_), output, step);
      append_event(first_step + step, output, count, row, events);
    }
  }
}

bool needs_range(const Encoding& encoding) {
  return encoding.name && (encoding.low.empty() || encoding.high.empty());
}

ValueRange::ValueRange(std::int64_t channels)
    : low_(channels, std::numeric_limits<double>::max()),
      high_(channels, std::numeric_limits<double>::lowest()) {}

void ValueRange::add(std::span<const double> rows) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::size_t channel = i % low_.size();
    low_[channel] = std::min(low_[channel], rows[i]);
    high_[channel] = std::max(high_[channel], rows[i]);
  }
}

void ValueRange::pool(const Share& share) {
  share.take_greatest(high_);
  std::ranges::transform(low_, low_.begin(), std::negate());
  share.take_greatest(low_);
  std::ranges::transform(low_, low_.begin(), std::negate());
}

void ValueRange::complete(Encoding& encoding) const {
  if (!encoding.name) return;
  if (encoding.low.empty()) encoding.low = low_;
  if (encoding.high.empty()) encoding.high = high_;
}

Sample encode_rows(std::span<const double> rows, std::int64_t channels, const Encoding& encoding) {
  Encoder encoder(encoding, channels);
  Sample sample{.channels = encoder.outputs()};
  for (; !rows.empty(); rows = rows.subspan(channels)) {
    encoder.add(rows.first(channels), sample.steps, sample.events);
    sample.steps += encoder.steps_in_row();
  }
  return sample;
}

}  // namespace spiketrace::data
