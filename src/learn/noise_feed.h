#pragma once

#include "learn/port_set.h"
#include "spiketrace/base/random.h"
#include "spiketrace/learn/learner.h"

namespace spiketrace {

/// The keys of a model's random numbers. Each depends on the seed, the sample, and how many steps
/// have been taken since seeding, and so not on how those are cut into calls or blocks.
class NoiseFeed {
 public:
  explicit NoiseFeed(std::uint64_t seed = 0, std::uint64_t steps = 0)
      : seed_(seed), steps_(steps) {}

  std::uint64_t seed() const { return seed_; }
  std::uint64_t steps() const { return steps_; }

  /// Writes the keys of the next steps.
  void stage(Array& keys, std::int64_t samples, std::int64_t steps) const;
  /// Also after a block that needed no keys.
  void advance(std::int64_t steps) { steps_ += steps; }

  void save(NamedTensors& arrays) const;
  void restore(const NamedTensors& arrays);

 private:
  std::uint64_t seed_;
  std::uint64_t steps_;
};

}  // namespace spiketrace
