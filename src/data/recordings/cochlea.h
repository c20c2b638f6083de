#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "spiketrace/io/recording.h"

// A sound becomes spikes in two stages, as in the ear. Filters split it into bands, and give each
// band's amplitude in each millisecond. Neurons then fire while their band is loud enough.
// Saved models rely on every constant here: none may change.
namespace spiketrace::data {

inline constexpr int kNeuronsInBand = 4;
inline constexpr std::int64_t kMostBands = 1024;
/// In hertz.
inline constexpr double kHighestBand = 1e6;

/// In hertz, evenly spaced on the scale of equivalent rectangular bandwidths. It checks the
/// settings.
std::vector<double> band_centres(const Cochlea& cochlea);

/// Gammatone filters of the fourth order. A band at half the sample rate or above stays silent.
class FilterBank {
 public:
  /// `rate` is in samples a second, and at least 1000.
  FilterBank(const std::vector<double>& centres, int rate);

  /// Takes samples within about ±1. For each millisecond that they complete, it appends a row of
  /// the bands' smoothed amplitudes.
  void add(std::span<const float> samples, std::vector<float>& amplitudes);

 private:
  static constexpr int kLanes = 8;
  static constexpr int kOrder = 4;
  using Lanes = std::array<float, kLanes>;

  /// Several bands side by side, so that the compiler gives each a lane of a vector.
  struct Bands {
    void filter(std::span<const float> samples);

    Lanes pole_real{}, pole_imaginary{}, gain{};
    std::array<Lanes, kOrder> real{}, imaginary{};
    /// Of the magnitudes in this millisecond.
    Lanes sum{};
    Lanes smoothed{};
  };

  std::int64_t first_sample_of(std::int64_t millisecond) const;
  void end_millisecond(std::vector<float>& amplitudes);

  std::vector<Bands> groups_;
  std::size_t bands_;
  int rate_;
  float emphasis_;
  float last_sample_ = 0;
  std::vector<float> emphasised_;
  std::int64_t samples_ = 0, milliseconds_ = 0;
};

/// Adaptive leaky integrate-and-fire neurons, four to a band, each needing 8 dB more than the last.
class CochlearNeurons {
 public:
  /// `peak` is the greatest amplitude of any band in the whole sound.
  CochlearNeurons(std::size_t bands, float peak) : neurons_(kNeuronsInBand * bands), peak_(peak) {}

  /// Takes one millisecond's amplitudes, writes its spikes, and returns their end.
  SensorEvent* step(std::span<const float> amplitudes, SensorEvent* out);

 private:
  struct Neuron {
    float voltage = 0, adaptation = 0;
  };

  std::vector<Neuron> neurons_;
  float peak_;
  std::int64_t millisecond_ = 0;
};

}  // namespace spiketrace::data
