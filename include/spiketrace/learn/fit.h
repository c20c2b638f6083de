#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "spiketrace/learn/batch.h"
#include "spiketrace/learn/learner.h"
#include "spiketrace/learn/schedule.h"

namespace spiketrace {

/// Batches to pull, in one pass for each epoch. A learner on a GPU pulls each one batch early.
class BatchSource {
 public:
  virtual ~BatchSource() = default;

  /// Begins a pass. A fit resumes exactly if the batches depend on nothing but `epoch`.
  virtual void start(std::int64_t epoch) = 0;
  /// Nothing once the pass is over. A batch's arrays must last until the next call.
  virtual std::optional<Batch> next() = 0;
  /// The batches in a pass. Where that is unknown, a schedule moves only between epochs.
  virtual std::optional<std::int64_t> size() const { return std::nullopt; }
};

/// Running totals over some batches.
///
/// Integer targets that index the output's last axis are class labels. A label for each step is
/// predicted by that step's largest output, and one for a whole sample by the largest sum of
/// outputs over its unmasked steps.
struct Score {
  /// The mean over the sample-steps scored.
  double loss() const { return weight > 0 ? loss_sum / weight : 0; }
  /// From 0 to 1. Nothing unless the targets were class labels, and the largest output is what the
  /// loss takes for a prediction.
  std::optional<double> accuracy() const;

  double loss_sum = 0;
  double weight = 0;
  std::int64_t correct = 0;
  std::int64_t predictions = 0;

  bool operator==(const Score&) const = default;
};

/// Where a fit stands, between two batches.
struct Progress {
  /// Whole epochs done.
  std::int64_t epoch = 0;
  /// Batches done in the epoch under way, and in all.
  std::int64_t batch = 0;
  std::int64_t total_batches = 0;
  /// Of the epoch under way.
  Score score;

  bool operator==(const Progress&) const = default;
};

struct FitOptions {
  std::int64_t epochs = 1;
  Schedule schedule;
  /// Continues from what a callback was given, with the learner as it was then.
  Progress from;
};

/// Each may use the learner, and may throw to stop the fit.
struct FitCallbacks {
  std::function<void(const Progress&)> on_batch;
  /// `training` is the score of the epoch that has just ended.
  std::function<void(const Progress&, const Score& training)> on_epoch;
  /// As CallOptions::poll. It is called inside a batch, so it must leave the learner alone.
  std::function<void()> poll;
  /// As CallOptions::sum_across, where each process has its share of each batch. It sums scores
  /// too.
  SumAcross sum_across;
};

/// Trains with the learner's optimiser, each batch from fresh state. Returns the training score of
/// each epoch that it finished.
std::vector<Score> fit(Learner& learner, BatchSource& batches, const FitOptions& options = {},
                       const FitCallbacks& callbacks = {});

/// Scores one pass over `batches`, without learning.
Score score(Learner& learner, BatchSource& batches, const std::function<void()>& poll = {});

}  // namespace spiketrace
