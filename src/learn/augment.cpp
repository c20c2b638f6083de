#include "spiketrace/learn/augment.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/fail.h"

namespace spiketrace {
namespace {

constexpr std::int64_t kMaxPlace = std::numeric_limits<std::int32_t>::max();

void check_limits(const Augmentation& augmentation) {
  const auto& [shift, stretch, jitter] = augmentation;
  if (shift < 0 || shift > kMaxPlace)
    fail("shift is {}; give from 0 to {} steps", shift, kMaxPlace);
  if (!(stretch >= 0 && stretch < 1))
    fail("stretch is {}; give a number from 0 up to, but not including, 1", stretch);
  if (!(jitter >= 0 && jitter <= kMaxPlace))
    fail("jitter is {}; give from 0 to {} channels", jitter, kMaxPlace);
}

}  // namespace

std::vector<Event> augment(std::span<const Event> events, std::int64_t steps, std::int64_t channels,
                           const Augmentation& augmentation, Random random) {
  check_limits(augmentation);
  const std::int64_t shift = random.below(2 * augmentation.shift + 1) - augmentation.shift;
  const double factor = 1 + augmentation.stretch * (2 * random.uniform() - 1);
  std::vector<Event> moved;
  moved.reserve(events.size());
  for (const Event& event : events) {
    const std::int64_t step = std::llround(factor * event.step) + shift;
    const std::int64_t channel =
        event.channel +
        (augmentation.jitter > 0 ? std::llround(augmentation.jitter * random.normal()) : 0);
    if (step < 0 || step >= std::min(steps, kMaxPlace) || channel < 0 ||
        channel >= std::min(channels, kMaxPlace))
      continue;
    moved.push_back(
        {static_cast<std::int32_t>(step), static_cast<std::int32_t>(channel), event.value});
  }
  return moved;
}

Tensor augment(const TensorView& sequences, const Augmentation& augmentation, Random random) {
  check_limits(augmentation);
  const Dims& dims = sequences.dims;
  if (dims.size() != 3 || dims[0] > kMaxPlace || dims[2] > kMaxPlace) {
    fail("augment: the array has shape {}; give [time, batch, channels], each below 2^31",
         to_string(dims));
  }
  Tensor result(sequences, DType::float32);
  const std::span<float> values = result.values<float>();
  for (std::int64_t b = 0; result.size() > 0 && b < dims[1]; ++b) {
    const auto entry = [&](std::int64_t t, std::int64_t c) -> float& {
      return values[(t * dims[1] + b) * dims[2] + c];
    };
    std::vector<Event> events;
    for (std::int32_t t = 0; t < dims[0]; ++t) {
      for (std::int32_t c = 0; c < dims[2]; ++c) {
        if (entry(t, c) != 0) events.push_back({t, c, std::exchange(entry(t, c), 0)});
      }
    }
    for (const Event& event : augment(events, dims[0], dims[2], augmentation, random.fork(b)))
      entry(event.step, event.channel) += event.value;
  }
  return sequences.dtype == DType::boolean ? Tensor(result, DType::boolean) : result;
}

}  // namespace spiketrace
