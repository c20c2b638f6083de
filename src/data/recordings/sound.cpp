// A sound is a recording of the spikes that the cochlea makes of it. Loudness counts from the
// sound's own peak, so the file is read more than once: for its mean and range, for the peak of its
// bands, and, if their amplitudes were too many to keep, for the spikes.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/fail.h"
#include "data/recordings/cochlea.h"
#include "data/recordings/decoder.h"
#include "formats/sound_file.h"

namespace spiketrace::data {
namespace {

class SoundDecoder final : public Decoder {
 public:
  SoundDecoder(const std::filesystem::path& path, const Cochlea& cochlea)
      : path_(path), centres_(band_centres(cochlea)) {
    info.has_one_axis = true;
    info.sensor = {kNeuronsInBand * cochlea.bands, 1};
    measure_samples();
    // Four steps of a 16-bit sample. Scaled to its peak, such dither would be a roar.
    constexpr double kSilence = 0x1p-13;
    const float peak = range_ > kSilence ? find_peak() : 0;
    if (peak > 0) {
      neurons_.emplace(centres_.size(), peak);
    } else {
      info.warnings.push_back(fmt::format("{} is silent, and gives no spikes", path_.string()));
    }
  }

  SensorEvent* decode(SensorEvent* out) override {
    if (!neurons_) return nullptr;
    if (next_ == amplitudes_.size()) {
      amplitudes_.clear();
      next_ = 0;
      if (!filter_more()) return nullptr;
    }
    const std::size_t bands = centres_.size();
    const SensorEvent* const last_room = out + kEventsAtOnce - kNeuronsInBand * bands;
    for (; next_ < amplitudes_.size() && out <= last_room; next_ += bands)
      out = neurons_->step(std::span(amplitudes_).subspan(next_, bands), out);
    return out;
  }

 private:
  void measure_samples() {
    formats::SoundFile sound(path_);
    info.format = sound.description();
    check_rate(sound.rate());
    double sum = 0;
    double lowest = HUGE_VAL;
    double highest = -HUGE_VAL;
    std::int64_t count = 0;
    for (std::span<const double> samples; !(samples = sound.next()).empty();) {
      for (const double sample : samples) {
        if (!(std::abs(sample) < 1e30))
          fail<FileError>("{} is damaged: sample {} is {}; use another copy", path_.string(), count,
                          sample);
        sum += sample;
        lowest = std::min(lowest, sample);
        highest = std::max(highest, sample);
        ++count;
      }
    }
    if (sound.is_truncated())
      info.warnings.push_back(fmt::format("{} is truncated; the {:g} s that it has were read",
                                          path_.string(),
                                          static_cast<double>(count) / sound.rate()));
    if (count == 0) return;
    mean_ = sum / count;
    range_ = std::max(highest - mean_, mean_ - lowest);
  }

  void check_rate(int rate) {
    if (rate < 1000 || rate > 2'000'000)
      fail<FileError>(
          "{} has {} samples a second, and the cochlea takes 1000 to 2000000; resample it, or save "
          "its numbers as a time series",
          path_.string(), rate);
    const auto silent = std::ranges::count_if(centres_, [&](double at) { return 2 * at >= rate; });
    if (silent > 0)
      info.warnings.push_back(
          fmt::format("{} holds nothing above {:g} Hz, so the cochlea's top {} bands are silent",
                      path_.string(), rate / 2.0, silent));
  }

  /// Leaves every amplitude at hand, or else the file at its start.
  float find_peak() {
    constexpr std::size_t kMostKept = 1 << 21;
    float peak = 0;
    bool keeps_all = true;
    rewind();
    for (std::size_t seen = 0; filter_more(); seen = amplitudes_.size()) {
      for (const float amplitude : std::span(amplitudes_).subspan(seen))
        peak = std::max(peak, amplitude);
      keeps_all = keeps_all && amplitudes_.size() <= kMostKept;
      if (!keeps_all) amplitudes_.clear();
    }
    if (!keeps_all) rewind();
    return peak;
  }

  void rewind() {
    sound_.emplace(path_);
    filters_.emplace(centres_, sound_->rate());
  }

  /// Appends to the amplitudes. False at the end of the file.
  bool filter_more() {
    scaled_.clear();
    for (const double sample : sound_->next()) scaled_.push_back((sample - mean_) / range_);
    filters_->add(scaled_, amplitudes_);
    return !scaled_.empty();
  }

  std::filesystem::path path_;
  std::vector<double> centres_;
  /// The samples' mean, and their greatest distance from it.
  double mean_ = 0, range_ = 0;
  std::optional<formats::SoundFile> sound_;
  std::optional<FilterBank> filters_;
  /// Nothing for a silent file.
  std::optional<CochlearNeurons> neurons_;
  std::vector<float> scaled_;
  /// A row for each millisecond. The neurons have had those before `next_`.
  std::vector<float> amplitudes_;
  std::size_t next_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> open_sound(const std::filesystem::path& path, const Cochlea& cochlea) {
  return std::make_unique<SoundDecoder>(path, cochlea);
}

}  // namespace spiketrace::data
