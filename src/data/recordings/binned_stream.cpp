#include "data/recordings/binned_stream.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "base/fail.h"

namespace spiketrace::data {

StepClock::StepClock(const Binning& binning, std::int64_t earliest, bool has_camera_clock) {
  constexpr std::int64_t kHour = 3'600'000'000;
  if (!binning.dt)
    fail(
        "the input has event times, and the model has no binning; give a step's seconds with --dt");
  dt_ = *binning.dt * 1e6;
  if (!(dt_ >= 1e-3 && dt_ <= 1e15)) fail("dt is {}; give from 1e-9 to 1e9 seconds", *binning.dt);
  if (std::abs(dt_ - std::round(dt_)) < 1e-12 * dt_) whole_dt_ = std::llround(dt_);
  const std::string start = binning.start.value_or(
      has_camera_clock || earliest < 0 || earliest > kHour ? "first" : "zero");
  if (start != "first" && (start != "zero" || earliest < 0))
    fail(
        "binning.start is '{}', and the times begin at {} µs; give \"first\", or \"zero\" if none "
        "is negative",
        start, earliest);
  if (start == "first")
    start_ = whole_dt_ == 0 ? earliest : earliest - (earliest % whole_dt_ + whole_dt_) % whole_dt_;
}

std::int64_t StepClock::step_of(std::int64_t t) const {
  return whole_dt_ != 0 ? (t - start_) / whole_dt_
                        : static_cast<std::int64_t>(
                              std::clamp(data::step_of(t - start_, dt_), -0x1p62, 0x1p62));
}

BinnedStream::BinnedStream(const std::filesystem::path& path, const RecordingOptions& options,
                           const Summary& summary, Frame frame)
    : file_(path.string()),
      recording_(path, options),
      frame_(std::move(frame)),
      clock_(frame_.binning(), summary.earliest, summary.info.has_camera_clock),
      disorder_(summary.disorder),
      latest_(summary.earliest),
      steps_(frame_.binning().steps.value_or(clock_.step_of(summary.latest) + 1)) {
  constexpr std::int64_t kLongest = std::int64_t{1} << 32;
  if (steps_ < 1 || steps_ > kLongest)
    fail("{} would have {} steps, and the limit is {}; check --dt and --time-unit", file_, steps_,
         kLongest);
}

bool BinnedStream::read_more() {
  const std::span<const SensorEvent> events = recording_.next();
  try {
    for (const SensorEvent& event : events) {
      latest_ = std::max(latest_, event.t);
      const std::int64_t step = clock_.step_of(event.t);
      const std::optional<std::int64_t> channel = frame_.channel_of(event);
      if (channel && step < steps_) pending_.push_back(step * kMaxChannels + *channel);
      cropped += channel ? 0 : 1;
      cut += channel && step >= steps_ ? 1 : 0;
    }
  } catch (const ValueError& error) {
    fail("{}: {}", file_, error.what());
  }
  return !events.empty();
}

std::vector<Event> BinnedStream::take(std::int64_t count) {
  const std::int64_t first = std::exchange(taken_, taken_ + count);
  const std::size_t held = pending_.size();
  while ((taken_ >= steps_ || clock_.step_of(latest_ - disorder_) < taken_) && read_more()) {
  }
  if (pending_.size() > held) {
    pending_.erase(pending_.begin(), pending_.begin() + std::exchange(first_pending_, 0));
    std::ranges::sort(pending_);
  }
  const std::span<const Place> rest = std::span(pending_).subspan(first_pending_);
  const std::size_t due = std::ranges::lower_bound(rest, taken_ * kMaxChannels) - rest.begin();
  first_pending_ += due;
  return count_spikes(rest.first(due), first, frame_.binning().binary);
}

}  // namespace spiketrace::data
