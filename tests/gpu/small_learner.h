#pragma once

#include "gpu/on_gpus.h"
#include "spiketrace/learn/learner.h"
#include "spiketrace/nn/layers.h"
#include "spiketrace/nn/losses.h"
#include "support/sketch.h"

namespace spiketrace::test {

/// A leaky readout from 70 inputs to 3 outputs, in blocks of 4 steps.
class SmallLearner : public OnGpus {
 protected:
  static Learner make(const DeviceOptions& device) {
    nn::LeakyReadout model(70, 3, Random(1));
    Learner learner(model, {"batch", 70}, losses::squared_error,
                    {.dtype = DType::float64, .block = 4, .device = device});
    learner.set_optimizer({.learning_rate = 0.01});
    return learner;
  }

  /// Reading the guard bands after each block would leave nothing running to overlap.
  const ScopedVariable unguarded{"SPIKETRACE_GUARD", nullptr};
  Random random;
  const Tensor x = random_spikes(random, {8, 2, 70}, 0.2), y = random.normal({8, 2, 3}, 1);
  const Batch batch{x.view(), y};
};

}  // namespace spiketrace::test
