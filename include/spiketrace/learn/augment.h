#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "spiketrace/base/random.h"
#include "spiketrace/learn/batch.h"

namespace spiketrace {

/// Random moves of a sample's events. An event moved out of the sample is dropped.
struct Augmentation {
  bool moves_in_time() const { return shift > 0 || stretch > 0 || blend > 0; }

  /// All events move by one number of steps, uniform on -shift, ..., shift.
  std::int64_t shift = 0;
  /// Before that, all times are multiplied by one factor, uniform on [1 - stretch, 1 + stretch].
  double stretch = 0;
  /// Each event moves across channels by its own rounded normal draw of this deviation.
  double jitter = 0;
  /// Before all that, this share of the samples is blended with another of the same class.
  double blend = 0;

  bool operator==(const Augmentation&) const = default;
};

/// A new sample from two, after Nowotny et al. (2025): moves the other in time until its centre of
/// mass is that of `own`, and keeps each event of both with the probability 1/2. They are in order
/// of step, and one that is moved out of so many steps is dropped.
std::vector<Event> blend(std::span<const Event> own, std::span<const Event> other,
                         std::int64_t steps, Random random);

/// One sample's events, in order of step. To blend them is up to the caller.
std::vector<Event> augment(std::span<const Event> events, std::int64_t steps, std::int64_t channels,
                           const Augmentation& augmentation, Random random);

/// The same for the non-zero entries of an array [time, batch, channels]. Entries that meet add up,
/// as float32; booleans stay booleans.
Tensor augment(const TensorView& sequences, const Augmentation& augmentation, Random random);
/// To blend, it needs each sample's class. It finds partners within the batch.
Tensor augment(const TensorView& sequences, const std::vector<std::int64_t>& labels,
               const Augmentation& augmentation, Random random);

}  // namespace spiketrace
