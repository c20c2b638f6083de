#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "exchange/checkpoint_file.h"

namespace spiketrace::exchange {

/// A copy of a learner that can also record the spikes of each of its layers.
struct SpikeProbe {
  SpikeProbe(const Learner& original, const DeviceOptions& device);
  SpikeProbe(Checkpoint saved, const DeviceOptions& device);

  struct Layer {
    /// That of its first state, with "spikes" for the last part.
    std::string name;
    std::int64_t neurons;
  };

  std::vector<Layer> layers;
  Learner learner;
};

}  // namespace spiketrace::exchange
