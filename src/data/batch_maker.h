#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "data/dataset.h"
#include "learn/augmenter.h"
#include "spiketrace/base/random.h"

namespace spiketrace::data {

/// Indices of a data set's units, which are its samples unless they come in groups.
using Samples = std::vector<std::int64_t>;

/// How samples are dealt into batches, for the public BatchOptions or for a recipe.
struct BatchPlan {
  std::int64_t size = 32;
  /// Draws each epoch's order. Without it, the samples come shortest first, or as they are given.
  std::optional<Random> shuffle;
  bool keeps_order = false;
  /// Above 1, each run of this many shuffled batches is regrouped by length, to pad less.
  std::int64_t bucket = 1;
  /// Scores only the last so many steps of each sample.
  std::optional<std::int64_t> last;
  /// Drawn from `shuffle`, for each epoch and sample.
  Augmentation augmentation;
  /// This process takes one of so many shares of each batch, with as many steps as the whole has.
  std::int64_t share = 0, shares = 1;
};

/// Writes a sample to its place in an array of zeros [steps, members, ...]. For events that is
/// float32.
void copy_sample(const Sample& sample, std::int64_t member, Tensor& batch);

/// A batch with the arrays that it views.
struct HeldBatch {
  Batch batch;
  /// The steps of each sample.
  std::vector<std::int64_t> lengths;
  std::vector<std::vector<Event>> events;
  Tensor inputs, targets, mask;
};

/// Puts samples together, shaped for a model. A batch is as long as its longest sample, and its
/// mask leaves out the padding and the steps that are not scored. Any thread may make one.
class BatchMaker {
 public:
  /// `data` must outlive it. Samples are blended with others of `units`.
  BatchMaker(const Dataset& data, const Samples& units, Dims input_dims, Dims output_dims,
             const BatchPlan& options);

  /// This process's share of a batch of `units`. Their augmentation is drawn from `moves`.
  HeldBatch make(std::span<const std::int64_t> units, const Random& moves) const;
  /// The steps of its longest sample.
  std::int64_t length_of(std::int64_t unit) const;

 private:
  using Members = std::span<const std::int64_t>;

  Samples samples_in(Members units) const;
  Tensor gather_arrays(Members samples, std::int64_t steps) const;
  std::vector<Event> events_of(std::int64_t sample, const Random& moves) const;
  Tensor gather_targets(Members units, std::int64_t steps) const;
  Tensor make_mask(Members samples, std::int64_t steps, const Tensor& targets) const;

  const Dataset& data_;
  Dims input_dims_;
  Dims output_dims_;
  BatchPlan options_;
  Augmenter augmenter_;
};

}  // namespace spiketrace::data
