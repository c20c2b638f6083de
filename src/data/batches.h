#pragma once

#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <vector>

#include "data/batch_maker.h"
#include "spiketrace/learn/fit.h"

namespace spiketrace::data {

struct Split {
  Samples training;
  Samples validation;
};

/// Holds out a random `fraction` of so many samples, but never all of them.
Split split_samples(std::int64_t count, double fraction, Random random);

/// Deals some samples of a data set into batches, anew for each epoch. Where they come from disk, a
/// loader thread makes the next batch while this one is in use.
class Batches : public BatchSource {
 public:
  /// `data` must suit a model with these shapes, and outlive the batches.
  Batches(const Dataset& data, Samples samples, Dims input_dims, Dims output_dims,
          const BatchPlan& options = {});
  Batches(Batches&&) = default;
  ~Batches() override { stop_loading(); }

  void start(std::int64_t epoch) override;
  std::optional<Batch> next() override;
  std::optional<std::int64_t> size() const override;
  /// The steps of each sample in the latest batch.
  const std::vector<std::int64_t>& lengths() const { return current_.lengths; }

 private:
  Samples next_units() const;
  void start_loading();
  void stop_loading();

  std::shared_ptr<const BatchMaker> maker_;
  Samples samples_;
  /// Its size counts units.
  BatchPlan options_;
  bool is_on_disk_;
  /// This epoch's samples, and the runs of them that are still to come, last first.
  Samples order_;
  std::vector<std::int64_t> pending_;
  Random moves_;
  HeldBatch current_;
  /// The batch of `next_units`, if the loader thread has it in hand; and that thread's process.
  std::unique_ptr<std::future<HeldBatch>> loading_;
  std::uint32_t generation_ = 0;
};

}  // namespace spiketrace::data
