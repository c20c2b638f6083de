#include "data/noise_task.h"

#include <utility>

namespace spiketrace::data {

Dataset make_noise_task(std::int64_t samples, std::int64_t channels, const Dims& outputs,
                        TargetKind kind, Random random) {
  constexpr std::int32_t kLength = 100;
  constexpr double kRate = 0.05;
  Sequences inputs({.file = "the random spikes", .channels = channels});
  while (inputs.size() < samples) {
    Sample sample{.steps = kLength};
    for (std::int32_t step = 0; step < kLength; ++step) {
      for (std::int32_t channel = 0; channel < channels; ++channel) {
        if (random.uniform() < kRate) sample.events.push_back({step, channel});
      }
    }
    inputs.add(sample);
  }
  Tensor answers = random.normal({samples, element_count(outputs)}, 1);
  if (kind == TargetKind::labels) {
    answers = {DType::int32, {samples}};
    for (std::int32_t& label : answers.values<std::int32_t>())
      label = random.below(element_count(outputs));
  }
  Targets targets{.file = inputs.file, .kind = kind, .array = answers};
  return {std::move(inputs), std::move(targets)};
}

}  // namespace spiketrace::data
