#pragma once

#include "learn/port_set.h"
#include "spiketrace/base/random.h"
#include "spiketrace/learn/learner.h"

namespace spiketrace {

/// The keys of a model's random numbers. Each depends on the seed, the sample, and how many steps
/// have been taken since seeding, and so not on how those are cut into calls or blocks.
class NoiseFeed {
 public:
  void reseed(std::uint64_t seed) { *this = {}, seed_ = seed; }
  /// Writes the keys of the next steps.
  void stage(Array& keys, std::int64_t samples, std::int64_t steps);

  void save(NamedTensors& arrays) const;
  void restore(const NamedTensors& arrays);

 private:
  std::uint64_t seed_ = 0;
  std::uint64_t steps_ = 0;
};

}  // namespace spiketrace
