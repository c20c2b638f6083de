#include "data/cue_task.h"

#include <algorithm>
#include <utility>

namespace spiketrace::data {
namespace {

constexpr int kCues = 4;
constexpr int kGroupSize = 8;
constexpr int kChannels = (kCues + 1) * kGroupSize;
constexpr int kCueSteps = 10;
constexpr int kRecallStart = kCueSteps + 50;
constexpr int kSteps = kRecallStart + 10;
constexpr double kSignalRate = 0.4;
constexpr double kNoiseRate = 0.02;

std::vector<Event> make_trial(int cue, Random& random) {
  std::vector<Event> events;
  for (int step = 0; step < kSteps; ++step) {
    for (int channel = 0; channel < kChannels; ++channel) {
      const int group = channel / kGroupSize;
      const bool signal = group == cue ? step < kCueSteps : group == kCues && step >= kRecallStart;
      if (random.uniform() < (signal ? kSignalRate : kNoiseRate)) events.push_back({step, channel});
    }
  }
  return events;
}

}  // namespace

Dataset make_cue_task(std::int64_t samples, Random random) {
  Sequences inputs({.file = "the cue recall task", .channels = kChannels});
  Tensor labels = Tensor::full({samples, kSteps}, kNoLabel, DType::int32);
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    const auto cue = static_cast<int>(sample % kCues);
    inputs.add({.steps = kSteps, .events = make_trial(cue, random)});
    const auto row = labels.values<std::int32_t>().subspan(sample * kSteps, kSteps);
    std::ranges::fill(row.subspan(kRecallStart), cue);
  }
  Targets targets{.file = inputs.file, .per_step = true, .array = labels};
  return {std::move(inputs), std::move(targets)};
}

}  // namespace spiketrace::data
