#pragma once

#include <functional>
#include <map>
#include <vector>

#include "spiketrace/learn/augment.h"

namespace spiketrace {

/// Augments the samples of a set, and finds each one a partner to blend with.
class Augmenter {
 public:
  using EventsOf = std::function<std::vector<Event>(std::int64_t sample)>;

  Augmenter(const Augmentation& augmentation, std::int64_t channels)
      : augmentation_(augmentation), channels_(channels) {}

  /// For blending, every sample that is augmented must have been added.
  void add_partner(std::int64_t sample, std::int64_t label) {
    labels_[sample] = label;
    classmates_[label].push_back(sample);
  }

  /// `events_of` gives the events of any sample.
  std::vector<Event> apply(const EventsOf& events_of, std::int64_t sample, std::int64_t steps,
                           Random random) const;

 private:
  Augmentation augmentation_;
  std::int64_t channels_;
  std::map<std::int64_t, std::int64_t> labels_;
  std::map<std::int64_t, std::vector<std::int64_t>> classmates_;
};

}  // namespace spiketrace
