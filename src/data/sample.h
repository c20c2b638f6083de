#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "spiketrace/base/tensor.h"
#include "spiketrace/learn/batch.h"

namespace spiketrace::data {

/// One sequence of a data set.
struct Sample {
  std::int64_t steps = 0;
  /// In order of step and then channel, with at most one event for each.
  std::vector<Event> events;
  /// [steps, ...], in place of events where the set is dense.
  Tensor values;
  /// Where only the spikes tell: one more than the highest channel that fired.
  std::int64_t channels = 0;
  /// Events that came after the last step, and that lay outside the crop.
  std::int64_t cut = 0, cropped = 0;
};

/// Files that hold samples. They are read a part at a time: a row of an array, say, or a recording
/// that is cut into several samples.
class SampleSource {
 public:
  enum class Access : std::uint8_t {
    /// Parts are slow to reach but in order, as in a compressed array.
    in_order,
    /// In any order, by one thread at a time.
    one_at_a_time,
    /// In any order, by any number of threads.
    concurrent,
    /// The same, and a part is as quick to read again as a copy of it on disk would be.
    direct
  };
  using Take = std::function<void(std::int64_t index, const Sample&)>;

  virtual ~SampleSource() = default;

  virtual std::int64_t parts() const = 0;
  /// `part` may be one past the last.
  virtual std::int64_t samples_before(std::int64_t part) const { return part; }
  /// Gives `take` each of the part's samples, with its index in the set, and returns any warnings.
  virtual std::vector<std::string> read(std::int64_t part, const Take& take) = 0;
  virtual Access access() const { return Access::concurrent; }
  /// Of the warnings of all parts, leaves out those that say nothing new.
  virtual void drop_repeats(std::vector<std::string>& /*warnings*/) const {}

  std::int64_t part_of(std::int64_t sample) const {
    std::int64_t part = 0;
    for (std::int64_t end = parts(); end - part > 1;) {
      const std::int64_t middle = (part + end) / 2;
      (samples_before(middle) <= sample ? part : end) = middle;
    }
    return part;
  }
};

}  // namespace spiketrace::data
