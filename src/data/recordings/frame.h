#pragma once

#include <cstdint>
#include <optional>

#include "spiketrace/io/dataset.h"

namespace spiketrace::data {

/// Where a sensor's events fall among a step's channels.
class Frame {
 public:
  /// `found` is the sensor as the data has it, and `inputs` what the model takes.
  Frame(const Binning& binning, Sensor found, bool has_one_axis, const std::optional<Dims>& inputs);

  const Dims& dims() const { return dims_; }
  /// With the sensor and layout that were chosen.
  const Binning& binning() const { return binning_; }
  /// Nothing for an event that is cropped away.
  std::optional<std::int64_t> channel_of(const SensorEvent& event) const;

 private:
  Binning binning_;
  Sensor sensor_;
  Dims crop_, dims_;
  std::int64_t x_stride_ = 1, y_stride_ = 0, p_stride_ = 0;
};

}  // namespace spiketrace::data
