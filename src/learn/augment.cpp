#include "spiketrace/learn/augment.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/fail.h"
#include "learn/augmenter.h"

namespace spiketrace {
namespace {

constexpr std::int64_t kMaxPlace = std::numeric_limits<std::int32_t>::max();

void check_limits(const Augmentation& augmentation) {
  const auto& [shift, stretch, jitter, blend] = augmentation;
  if (shift < 0 || shift > kMaxPlace)
    fail("shift is {}; give from 0 to {} steps", shift, kMaxPlace);
  if (!(stretch >= 0 && stretch < 1))
    fail("stretch is {}; give a number from 0 up to, but not including, 1", stretch);
  if (!(jitter >= 0 && jitter <= kMaxPlace))
    fail("jitter is {}; give from 0 to {} channels", jitter, kMaxPlace);
  if (!(blend >= 0 && blend <= 1)) fail("blend is {}; give a share from 0 to 1", blend);
}

/// 0 for no events.
double centre_of_mass(std::span<const Event> events) {
  double mass = 0;
  double moment = 0;
  for (const Event& event : events) {
    mass += std::abs(event.value);
    moment += std::abs(event.value) * static_cast<double>(event.step);
  }
  return mass > 0 && std::isfinite(moment) ? moment / mass : 0;
}

}  // namespace

std::vector<Event> blend(std::span<const Event> own, std::span<const Event> other,
                         std::int64_t steps, Random random) {
  std::vector<Event> kept;
  const auto keep_half = [&](std::span<const Event> events, std::int64_t shift) {
    for (const Event& event : events) {
      const std::int64_t step = event.step + shift;
      if (random.uniform() < 0.5 && step >= 0 && step < std::min(steps, kMaxPlace))
        kept.push_back({static_cast<std::int32_t>(step), event.channel, event.value});
    }
  };
  keep_half(own, 0);
  keep_half(other, std::llround(centre_of_mass(own) - centre_of_mass(other)));
  std::ranges::stable_sort(kept, {}, &Event::step);
  return kept;
}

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
  return augment(sequences, {}, augmentation, random);
}

Tensor augment(const TensorView& sequences, const std::vector<std::int64_t>& labels,
               const Augmentation& augmentation, Random random) {
  check_limits(augmentation);
  const Dims& dims = sequences.dims;
  if (dims.size() != 3 || dims[0] > kMaxPlace || dims[2] > kMaxPlace) {
    fail("augment: the array has shape {}; give [time, batch, channels], each below 2^31",
         to_string(dims));
  }
  if ((augmentation.blend > 0 || !labels.empty()) && std::ssize(labels) != dims[1])
    fail("augment: there are {} labels; blend needs one for each of {} samples", labels.size(),
         dims[1]);
  Tensor result(sequences, DType::float32);
  const std::span<float> values = result.values<float>();
  const auto entry = [&](std::int64_t t, std::int64_t b, std::int64_t c) -> float& {
    return values[(t * dims[1] + b) * dims[2] + c];
  };
  std::vector<std::vector<Event>> samples(result.size() > 0 ? dims[1] : 0);
  for (std::int64_t b = 0; b < std::ssize(samples); ++b) {
    for (std::int32_t t = 0; t < dims[0]; ++t) {
      for (std::int32_t c = 0; c < dims[2]; ++c) {
        if (entry(t, b, c) != 0) samples[b].push_back({t, c, std::exchange(entry(t, b, c), 0)});
      }
    }
  }
  const auto events_of = [&](std::int64_t b) { return samples[b]; };
  Augmenter augmenter(augmentation, dims[2]);
  for (std::int64_t b = 0; b < std::ssize(labels); ++b) augmenter.add_partner(b, labels[b]);
  for (std::int64_t b = 0; b < std::ssize(samples); ++b) {
    for (const Event& event : augmenter.apply(events_of, b, dims[0], random.fork(b)))
      entry(event.step, b, event.channel) += event.value;
  }
  return sequences.dtype == DType::boolean ? Tensor(result, DType::boolean) : result;
}

std::vector<Event> Augmenter::apply(const EventsOf& events_of, std::int64_t sample,
                                    std::int64_t steps, Random random) const {
  const std::vector<Event> own = events_of(sample);
  Random blending = random.fork(0);
  if (!(blending.uniform() < augmentation_.blend) || classmates_.at(labels_.at(sample)).size() < 2)
    return augment(own, steps, channels_, augmentation_, random);
  const std::vector<std::int64_t>& alike = classmates_.at(labels_.at(sample));
  std::int64_t partner = alike[blending.below(std::ssize(alike) - 1)];
  if (partner == sample) partner = alike.back();
  return augment(blend(own, events_of(partner), steps, blending), steps, channels_, augmentation_,
                 random);
}

}  // namespace spiketrace
