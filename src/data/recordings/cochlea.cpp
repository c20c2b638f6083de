// A complex gammatone filter has the impulse response n³ pⁿ. The angle of the pole p is the band's
// centre and its radius sets the bandwidth, and the output's magnitude is the band's amplitude.
// Four one-pole filters in a row respond with pⁿ times polynomials in n of the degrees 0 to 3, so a
// weighted sum of their outputs is that filter exactly.
//
// The filters are designed for the file's own rate, so nothing is resampled. The model is defined
// at 8 kHz, and at any other rate each band's gain is set so that a tone gives what it would there.

#include "data/recordings/cochlea.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <utility>

#include "base/fail.h"

namespace spiketrace::data {
namespace {

constexpr double kModelRate = 8000;
constexpr double kTurn = 2 * std::numbers::pi;

/// Glasberg and Moore's equivalent rectangular bandwidth (1990) is 24.7 Hz times this.
double relative_bandwidth(double hertz) { return 1 + 0.00437 * hertz; }

/// Speech is weak at high frequencies, so this share of each sample is taken from the next.
double emphasis_at(double rate) { return std::pow(0.95, kModelRate / rate); }

double emphasis_gain(double hertz, double rate) {
  return std::abs(1.0 - std::polar(emphasis_at(rate), kTurn * std::min(hertz / rate, 0.5)));
}

/// A value that decays for ever would become subnormal, and many times slower to compute with.
float unless_negligible(float value) { return value < 1e-20F ? 0 : value; }

}  // namespace

std::vector<double> band_centres(const Cochlea& cochlea) {
  const auto [bands, low, high] = cochlea;
  if (bands < 2 || bands > kMostBands || !(low >= 1 && low < high && high <= kHighestBand))
    fail(
        "the cochlea has {} bands from {} to {} Hz; give 2 to {} bands, and a low below the high, "
        "both from 1 to {}",
        bands, low, high, kMostBands, kHighestBand);
  const double ratio = relative_bandwidth(high) / relative_bandwidth(low);
  std::vector<double> centres;
  for (std::int64_t k = 0; k < bands; ++k) {
    const double width = relative_bandwidth(low) * std::pow(ratio, k / (bands - 1.0));
    centres.push_back((width - 1) / (relative_bandwidth(1) - 1));
  }
  return centres;
}

FilterBank::FilterBank(const std::vector<double>& centres, int rate)
    : groups_((centres.size() + kLanes - 1) / kLanes),
      bands_(centres.size()),
      rate_(rate),
      emphasis_(emphasis_at(rate)) {
  for (std::size_t band = 0; band < bands_ && 2 * centres[band] < rate; ++band) {
    const double centre = centres[band];
    const double bandwidth = 1.019 * 24.7 * relative_bandwidth(centre);
    const double radius = std::exp(-kTurn * bandwidth / rate);
    const std::complex<double> pole = std::polar(radius, kTurn * centre / rate);
    Bands& group = groups_[band / kLanes];
    group.pole_real[band % kLanes] = pole.real();
    group.pole_imaginary[band % kLanes] = pole.imag();
    const double gain_at_centre =
        radius * (1 + radius * (4 + radius)) / std::pow(1 - radius, kOrder);
    group.gain[band % kLanes] =
        emphasis_gain(centre, kModelRate) / emphasis_gain(centre, rate) / gain_at_centre;
  }
}

void FilterBank::Bands::filter(std::span<const float> samples) {
  constexpr std::array<float, kOrder> kWeights{-1, 7, -12, 6};
  for (const float sample : samples) {
    for (int lane = 0; lane < kLanes; ++lane) {
      float in_real = gain[lane] * sample;
      float in_imaginary = 0;
      float out_real = 0;
      float out_imaginary = 0;
#pragma GCC unroll 4
      for (int stage = 0; stage < kOrder; ++stage) {
        const float old_real = real[stage][lane];
        const float old_imaginary = imaginary[stage][lane];
        in_real += pole_real[lane] * old_real - pole_imaginary[lane] * old_imaginary;
        in_imaginary += pole_real[lane] * old_imaginary + pole_imaginary[lane] * old_real;
        real[stage][lane] = in_real;
        imaginary[stage][lane] = in_imaginary;
        out_real += kWeights[stage] * in_real;
        out_imaginary += kWeights[stage] * in_imaginary;
      }
      sum[lane] += std::sqrt(out_real * out_real + out_imaginary * out_imaginary);
    }
  }
}

std::int64_t FilterBank::first_sample_of(std::int64_t millisecond) const {
  return (millisecond * rate_ + 999) / 1000;
}

void FilterBank::add(std::span<const float> samples, std::vector<float>& amplitudes) {
  // Far too faint to be heard, this keeps the filters' states from becoming subnormal in silence.
  constexpr float kOffset = 1e-9F;
  emphasised_.clear();
  for (const float sample : samples)
    emphasised_.push_back(sample - emphasis_ * std::exchange(last_sample_, sample) + kOffset);
  for (std::span<const float> rest = emphasised_; !rest.empty();) {
    const std::int64_t due = first_sample_of(milliseconds_ + 1) - samples_;
    const std::int64_t count = std::min(due, std::ssize(rest));
    for (Bands& group : groups_) group.filter(rest.first(count));
    rest = rest.subspan(count);
    samples_ += count;
    if (count == due) end_millisecond(amplitudes);
  }
}

void FilterBank::end_millisecond(std::vector<float>& amplitudes) {
  // A time constant of 5 ms.
  static const float kSmoothing = 1 - std::exp(-1 / 5.0F);
  const auto count = static_cast<float>(samples_ - first_sample_of(milliseconds_++));
  for (std::size_t band = 0; band < bands_; ++band) {
    Bands& group = groups_[band / kLanes];
    const float mean = std::exchange(group.sum[band % kLanes], 0) / count;
    float& smoothed = group.smoothed[band % kLanes];
    smoothed += kSmoothing * (mean - smoothed);
    amplitudes.push_back(smoothed);
  }
}

SensorEvent* CochlearNeurons::step(std::span<const float> amplitudes, SensorEvent* out) {
  constexpr float kDecibelsApart = 8;
  constexpr float kFullDrive = 3;
  constexpr float kMembraneMilliseconds = 10;
  constexpr float kAdaptationJump = 2;
  static const float kAdaptationDecay = std::exp(-1 / 60.0F);
  const std::int64_t middle = 1000 * millisecond_++ + 500;
  std::int32_t channel = 0;
  for (const float amplitude : amplitudes) {
    // From 0, where the first neuron begins to be driven, to 4 at the peak.
    const float level = kNeuronsInBand + 20 * std::log10(amplitude / peak_) / kDecibelsApart;
    for (int k = 0; k < kNeuronsInBand; ++k, ++channel) {
      auto& [voltage, adaptation] = neurons_[channel];
      const float drive = kFullDrive * std::clamp(level - k, 0.0F, 1.0F);
      voltage = unless_negligible(voltage + (drive - voltage) / kMembraneMilliseconds);
      const bool fires = voltage > 1 + adaptation;
      adaptation = unless_negligible(adaptation * kAdaptationDecay);
      if (!fires) continue;
      voltage = 0;
      adaptation += kAdaptationJump;
      *out++ = {middle, channel, 0, 1};
    }
  }
  return out;
}

}  // namespace spiketrace::data
