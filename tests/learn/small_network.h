#pragma once

#include "spiketrace/base/error.h"
#include "spiketrace/learn/learner.h"
#include "spiketrace/nn/layers.h"
#include "spiketrace/nn/losses.h"
#include "spiketrace/nn/neurons.h"
#include "support/errors.h"
#include "support/sketch.h"

namespace spiketrace::test {

/// Recurrent adaptive neurons and a readout, with a batch to learn from.
class SmallNetwork : public testing::Test {
 protected:
  static constexpr std::int64_t kSteps = 12, kSamples = 3, kInputs = 9, kClasses = 4;

  Learner compile(const CompileOptions& options = {.dtype = DType::float64},
                  std::int64_t inputs = kInputs, std::int64_t neurons = 7) const {
    nn::Sequential model(
        {std::make_shared<nn::Linear>(inputs, neurons, random.fork(0), nn::LinearOptions{true, 2}),
         std::make_shared<nn::AdaptiveLif>(
             neurons, random.fork(1),
             nn::AdaptiveLifOptions{{.tau = {5, 2, true}, .recurrent = true}}),
         std::make_shared<nn::LeakyReadout>(neurons, kClasses, random.fork(2))});
    return {model, {"batch", inputs}, losses::cross_entropy, options};
  }

  static double largest_error(const NamedTensors& actual, const NamedTensors& expected) {
    double error = expected.empty() ? INFINITY : 0;
    for (const auto& [path, values] : expected)
      error = std::max(error, relative_error(actual.at(path), values));
    return error;
  }

  Random random;
  Tensor x = random_spikes(random, {kSteps, kSamples, kInputs}, 0.3);
  Tensor labels = Tensor::from<int>({kSamples}, {2, 0, 3});
  Batch batch{x.view(), labels};
};

}  // namespace spiketrace::test
