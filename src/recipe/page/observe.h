#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "spiketrace/learn/fit.h"

namespace spiketrace::recipe {

// What a run's page shows of the trained model.

/// Counts by label and prediction.
using Confusion = std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t>;

/// Empty unless the targets are class labels.
Confusion count_confusion(Learner& learner, BatchSource& batches);

struct Activity {
  std::string layer;
  /// Each neuron's spikes in a step.
  std::vector<double> rates;
  /// The start of one sample, as steps and neurons.
  std::vector<std::pair<std::int64_t, std::int64_t>> raster;
  std::int64_t raster_steps = 0;
};

/// Of each spiking layer, on one input that has these lengths.
std::vector<Activity> watch_spikes(const Learner& learner, const Input& input,
                                   const std::vector<std::int64_t>& lengths);

}  // namespace spiketrace::recipe
