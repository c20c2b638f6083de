// The recording is read once. Each event joins the intervals that hold it, and an interval is given
// away as soon as no later event can fall into it, so that memory holds only those still open.
#include "data/sets/intervals.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "base/fail.h"
#include "data/binning.h"
#include "data/recordings/decoder.h"

namespace spiketrace::data {
namespace {

class IntervalCutter {
 public:
  IntervalCutter(std::span<const Interval> intervals, const Frame& frame,
                 const SampleSource::Take& take)
      : frame_(frame), clock_(frame.binning(), StoredTime::of_integer(0), false), take_(take) {
    if (frame.binning().start == "first")
      fail("each interval begins at its own start; leave binning.start out");
    for (const Interval& interval : intervals) {
      const std::int64_t steps =
          frame.binning().steps.value_or(clock_.step_of(interval.end - interval.start - 1) + 1);
      if (steps > kMaxSteps)
        fail("interval {} would have {} steps, and the limit is {}; check --dt and its unit",
             open_.size() + 1, steps, kMaxSteps);
      open_.push_back({std::ssize(open_), interval.start, interval.end, 0, {.steps = steps}});
    }
    std::ranges::stable_sort(open_, {}, &Open::start);
    for (std::int64_t k = 0; k < std::ssize(open_); ++k) {
      std::int64_t earlier = k - 1;
      while (earlier >= 0 && open_[earlier].end <= open_[k].end)
        earlier = open_[earlier].outlasting;
      open_[k].outlasting = earlier;
      by_end_.push_back(&open_[k]);
    }
    std::ranges::stable_sort(by_end_, {}, &Open::end);
  }

  void add(const SensorEvent& event) {
    std::int64_t k = std::ranges::upper_bound(open_, event.t, {}, &Open::start) - open_.begin() - 1;
    while (k >= 0) {
      Open& open = open_[k];
      if (event.t < open.end) add_to(open, event);
      k = event.t < open.end ? k - 1 : open.outlasting;
    }
  }

  /// Gives away the intervals that end by `time`.
  void close_until(std::int64_t time) {
    for (; closed_ < by_end_.size() && by_end_[closed_]->end <= time; ++closed_) {
      Open& open = *by_end_[closed_];
      Sample sample = std::move(open.sample);
      std::vector<Place> places = std::move(open.places);
      if (places.empty() && sample.cut == 0 && sample.cropped == 0) silent.push_back(open.index);
      sort_by_step(places);
      sample.events = count_spikes(places, 0, frame_.binning().binary);
      take_(open.index, sample);
    }
  }

  /// The intervals that held no event.
  std::vector<std::int64_t> silent;

 private:
  struct Open {
    std::int64_t index, start, end;
    /// The nearest before it in `open_` that ends later, or -1.
    std::int64_t outlasting;
    Sample sample;
    std::vector<Place> places;
  };

  void add_to(Open& open, const SensorEvent& event) const {
    const std::optional<std::int64_t> channel = frame_.channel_of(event);
    const std::int64_t step = clock_.step_of(event.t - open.start);
    if (!channel) {
      ++open.sample.cropped;
    } else if (step >= open.sample.steps) {
      ++open.sample.cut;
    } else {
      open.places.push_back(step * kMaxChannels + *channel);
    }
  }

  const Frame& frame_;
  StepClock clock_;
  const SampleSource::Take& take_;
  /// In order of start.
  std::vector<Open> open_;
  /// The first `closed_` have been given away.
  std::vector<Open*> by_end_;
  std::size_t closed_ = 0;
};

}  // namespace

Interval Interval::of(double start, double end, double unit, std::string label,
                      const std::string& place) {
  constexpr double kFarthest = 0x1p60;
  const bool is_in_range = std::abs(start * unit) < kFarthest && std::abs(end * unit) < kFarthest;
  if (!is_in_range || std::llround(start * unit) >= std::llround(end * unit))
    fail("{}: the interval runs from {} to {}; give a start, and an end that is later", place,
         start, end);
  return {std::llround(start * unit), std::llround(end * unit), std::move(label)};
}

std::vector<std::string> cut_intervals(const std::filesystem::path& path,
                                       const RecordingOptions& options, const Summary& summary,
                                       const Frame& frame, std::span<const Interval> intervals,
                                       const SampleSource::Take& take) {
  std::vector<std::int64_t> silent;
  try {
    IntervalCutter cutter(intervals, frame, take);
    EventReader recording(path, options, false);
    std::int64_t latest = summary.earliest;
    for (std::span<const SensorEvent> events; !(events = recording.next()).empty();) {
      for (const SensorEvent& event : events) {
        latest = std::max(latest, event.t);
        cutter.add(event);
      }
      cutter.close_until(latest - summary.disorder);
    }
    cutter.close_until(std::numeric_limits<std::int64_t>::max());
    silent = cutter.silent;
  } catch (const ValueError& error) {
    fail("{}: {}", path.string(), error.what());
  }
  if (silent.empty()) return {};
  const Interval& first = intervals[std::ranges::min(silent)];
  const std::string finding = fmt::format(
      "{} has no events in {} of its {} intervals, such as that from {:g} to {:g} s; its events "
      "run from {:g} to {:g} s",
      path.string(), silent.size(), intervals.size(), first.start / 1e6, first.end / 1e6,
      summary.earliest / 1e6, summary.latest / 1e6);
  if (silent.size() == intervals.size())
    fail("{}, so check the intervals' unit and clock", finding);
  return {finding};
}

}  // namespace spiketrace::data
