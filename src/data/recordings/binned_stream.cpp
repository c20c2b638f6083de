#include "data/recordings/binned_stream.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "base/fail.h"

namespace spiketrace::data {

BinnedStream::BinnedStream(const std::filesystem::path& path, const RecordingOptions& options,
                           const Summary& summary, Frame frame)
    : file_(path.string()),
      recording_(path, options, true),
      frame_(std::move(frame)),
      clock_(frame_.binning(), summary.first_time, summary.info.has_camera_clock),
      disorder_(summary.disorder),
      latest_(summary.earliest),
      steps_(frame_.binning().steps.value_or(clock_.step_of(summary.last_time) + 1)) {
  constexpr std::int64_t kLongest = std::int64_t{1} << 32;
  if (steps_ < 1 || steps_ > kLongest)
    fail("{} would have {} steps, and the limit is {}; check --dt and --time-unit", file_, steps_,
         kLongest);
  constexpr std::int64_t kLongSilence = 1'000'000;
  const std::int64_t silent_steps = clock_.step_of(summary.first_time);
  if (!frame_.binning().start && silent_steps > 0 &&
      summary.earliest > std::max(kLongSilence, summary.latest - summary.earliest))
    late_start_warning = fmt::format(
        "{} has its first event at {:g} s, after {} silent steps; set binning.start to \"first\" "
        "to skip them, or to \"zero\" to keep them",
        file_, summary.earliest / 1e6, silent_steps);
}

bool BinnedStream::read_more() {
  const std::span<const SensorEvent> events = recording_.next();
  const std::span<const StoredTime> times = recording_.times();
  try {
    for (std::size_t k = 0; k < events.size(); ++k) {
      const SensorEvent& event = events[k];
      latest_ = std::max(latest_, event.t);
      const std::int64_t step = times.empty() ? clock_.step_of(event.t)
                                              : std::max<std::int64_t>(clock_.step_of(times[k]), 0);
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
  // The latest time and the disorder are both rounded.
  constexpr std::int64_t kMargin = 2;
  while ((taken_ >= steps_ || clock_.step_of(latest_ - disorder_ - kMargin) < taken_) &&
         read_more()) {
  }
  if (pending_.size() > held) {
    pending_.erase(pending_.begin(), pending_.begin() + std::exchange(first_pending_, 0));
    sort_by_step(pending_);
  }
  const std::span<const Place> rest = std::span(pending_).subspan(first_pending_);
  const std::size_t due = std::ranges::lower_bound(rest, taken_ * kMaxChannels) - rest.begin();
  first_pending_ += due;
  return count_spikes(rest.first(due), first, frame_.binning().binary);
}

}  // namespace spiketrace::data
