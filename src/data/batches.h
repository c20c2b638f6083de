#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "data/dataset.h"
#include "learn/augmenter.h"
#include "spiketrace/base/random.h"
#include "spiketrace/learn/fit.h"

namespace spiketrace::data {

/// Indices of a data set's units, which are its samples unless they come in groups.
using Samples = std::vector<std::int64_t>;

struct Split {
  Samples training;
  Samples validation;
};

/// Holds out a random `fraction` of so many samples, but never all of them.
Split split_samples(std::int64_t count, double fraction, Random random);

struct BatchOptions {
  std::int64_t size = 64;
  /// Draws each epoch's order. Without it, the samples come shortest first.
  std::optional<Random> shuffle;
  /// Above 1, each run of this many shuffled batches is regrouped by length, to pad less.
  std::int64_t bucket = 1;
  /// Scores only the last so many steps of each sample.
  std::optional<std::int64_t> last;
  /// Drawn from `shuffle`, for each epoch and sample.
  Augmentation augmentation;
  /// This process takes one of so many shares of each batch, with as many steps as the whole has.
  std::int64_t share = 0, shares = 1;
};

/// Some samples of a data set, shaped for a model. A batch is as long as its longest sample, and
/// its mask leaves out the padding and the steps that are not scored.
class Batches : public BatchSource {
 public:
  /// `data` must suit a model with these shapes, and outlive the batches.
  Batches(const Dataset& data, Samples samples, Dims input_dims, Dims output_dims,
          const BatchOptions& options = {});

  void start(std::int64_t epoch) override;
  std::optional<Batch> next() override;
  std::optional<std::int64_t> size() const override;
  /// The steps of each sample in the latest batch.
  const std::vector<std::int64_t>& lengths() const { return lengths_; }

 private:
  using Members = std::span<const std::int64_t>;

  Samples samples_in(Members units) const;
  /// The steps of its longest sample.
  std::int64_t length_of(std::int64_t unit) const;
  Input gather_inputs(Members members, std::int64_t steps);
  TensorView gather_targets(Members members, std::int64_t steps);
  std::optional<TensorView> make_mask(Members members, std::int64_t steps);

  const Dataset& data_;
  Samples samples_;
  Dims input_dims_;
  Dims output_dims_;
  /// Its size counts units.
  BatchOptions options_;
  Augmenter augmenter_;
  /// This epoch's samples, and the runs of them that are still to come, last first.
  Samples order_;
  std::vector<std::int64_t> pending_;
  /// What the current batch views.
  std::vector<std::int64_t> lengths_;
  Tensor inputs_, targets_, mask_;
  std::vector<std::vector<Event>> augmented_;
  Random moves_;
};

}  // namespace spiketrace::data
