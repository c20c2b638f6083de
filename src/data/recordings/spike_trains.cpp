// A heap holds each unit's next spike. Every unit has a buffer, in proportion to its number of
// spikes, so that all last about equally long. When one runs out, all that are low are refilled in
// one sweep through the file, which unpacks each of its chunks at most once.

#include "data/recordings/spike_trains.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>
#include <span>
#include <utility>

#include "base/fail.h"
#include "data/binning.h"
#include "data/tables/column_names.h"

namespace spiketrace::data {
namespace {

class TrainDecoder final : public Decoder {
 public:
  TrainDecoder(SpikeTrains trains, const RecordingOptions& options) : trains_(std::move(trains)) {
    if (options.columns || options.index_base.value_or(0) != 0)
      fail("{} has a list of times for each unit, and no columns; leave {} out", trains_.file,
           options.columns ? "--columns" : "--index-base");
    if (std::ssize(trains_.counts) > kMaxChannels)
      fail<FileError>("{} has {} units, past the limit of {}; split it", trains_.file,
                      trains_.counts.size(), kMaxChannels);
    choose_time_unit(time_unit_of(trains_.file, trains_.time_unit, options));
    info.format = fmt::format("{}, with {} units", trains_.format, trains_.counts.size());
    info.has_one_axis = true;
    if (!trains_.counts.empty()) info.sensor = {std::ssize(trains_.counts), 1};
    share_out_buffers();
  }

  SensorEvent* decode(SensorEvent* out) override {
    if (!std::exchange(has_begun_, true)) {
      for (std::size_t unit = 0; unit < buffers_.size(); ++unit) queue_next_spike(unit);
    }
    if (queue_.empty()) return nullptr;
    for (std::size_t k = 0; k < kEventsAtOnce && !queue_.empty(); ++k) {
      const auto [time, unit] = queue_.top();
      queue_.pop();
      *out++ = {to_microseconds(time, microseconds_), static_cast<std::int32_t>(unit), 0, 1};
      if (keeps_times) times.push_back({time, microseconds_, buffers_[unit].precision});
      queue_next_spike(unit);
    }
    return out;
  }

 private:
  struct Buffer {
    std::vector<double> times;
    /// How many of `times` have been used, and how many spikes have been read from the file.
    std::int64_t used = 0, fetched = 0;
    std::int64_t capacity = 0;
    int precision = StoredTime::kDouble;
  };
  using NextSpike = std::pair<double, std::size_t>;

  void choose_time_unit(const std::optional<std::string>& unit) {
    has_unit_ = unit.has_value();
    if (!unit) return info.warnings.push_back(assumed_unit_warning(trains_.file));
    microseconds_ = microseconds_in_option(*unit);
  }

  void share_out_buffers() {
    constexpr double kSpikesHeld = 1 << 22;
    constexpr std::int64_t kLeastCapacity = 64;
    const double total = std::accumulate(trains_.counts.begin(), trains_.counts.end(), 1.0);
    for (const std::int64_t count : trains_.counts) {
      const auto share = static_cast<std::int64_t>(count / total * kSpikesHeld);
      buffers_.push_back({.capacity = std::max(share, kLeastCapacity)});
    }
  }

  void queue_next_spike(std::size_t unit) {
    Buffer& buffer = buffers_[unit];
    if (buffer.used == std::ssize(buffer.times)) {
      if (buffer.fetched == trains_.counts[unit]) return;
      for (std::size_t other = 0; other < buffers_.size(); ++other) refill_if_low(other);
    }
    queue_.emplace(buffer.times[buffer.used++], unit);
  }

  void refill_if_low(std::size_t unit) {
    Buffer& buffer = buffers_[unit];
    const std::int64_t left = std::ssize(buffer.times) - buffer.used;
    if (2 * left > buffer.capacity || buffer.fetched == trains_.counts[unit]) return;
    buffer.times.erase(buffer.times.begin(), buffer.times.begin() + std::exchange(buffer.used, 0));
    buffer.times.resize(std::min(buffer.capacity, left + trains_.counts[unit] - buffer.fetched));
    for (std::span<double> room = std::span(buffer.times).subspan(left); !room.empty();) {
      const formats::Numbers stored = trains_.read(unit, buffer.fetched);
      const std::span<double> filled = room.first(std::min(stored.count, std::ssize(room)));
      stored.copy_to(filled);
      for (const double time : filled) check(time, unit);
      buffer.precision = stored.precision();
      buffer.fetched += std::ssize(filled);
      room = room.subspan(filled.size());
    }
  }

  void check(double time, std::size_t unit) const {
    if (!std::isfinite(time))
      fail<FileError>("{}: unit {} has the time {}; give finite numbers", trains_.file, unit, time);
    if (std::abs(time) * microseconds_ > 0x1p61)
      fail("{}: the time {} of unit {} is out of range; check --time-unit", trains_.file, time,
           unit);
    if (!has_unit_ && time != std::floor(time))
      fail("the times in {} have fractions, and no unit; give it with --time-unit s, ms or us",
           trains_.file);
  }

  SpikeTrains trains_;
  /// In one unit of time.
  double microseconds_ = 1;
  bool has_unit_ = false;
  bool has_begun_ = false;
  std::vector<Buffer> buffers_;
  std::priority_queue<NextSpike, std::vector<NextSpike>, std::greater<>> queue_;
};

}  // namespace

std::unique_ptr<Decoder> open_spike_trains(SpikeTrains trains, const RecordingOptions& options) {
  return std::make_unique<TrainDecoder>(std::move(trains), options);
}

}  // namespace spiketrace::data
