#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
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

/// How well one batch went, from its outputs [time, batch, ...].
using Metric = std::function<double(const Tensor& outputs, const Batch& batch)>;
using Metrics = std::map<std::string, Metric>;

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
  /// The mean of each Metric over the batches, in which each counts by its samples.
  std::map<std::string, double> metrics() const;

  double loss_sum = 0;
  double weight = 0;
  std::int64_t correct = 0;
  std::int64_t predictions = 0;
  std::map<std::string, double> metric_sums;
  /// Those that the metrics have seen.
  std::int64_t samples = 0;

  bool operator==(const Score&) const = default;
};

/// Which epoch is the best, by its score on validation data, and what follows from that.
struct EpochSelection {
  bool is_used() const { return keep_best || patience; }

  /// "loss", "accuracy" or the name of a metric.
  std::string monitor = "loss";
  /// It must be given for a metric.
  std::optional<bool> lower_is_better;
  /// The learner ends with the best epoch's parameters, and not the last one's, even if the
  /// fit diverges.
  bool keep_best = false;
  /// Stops after so many epochs in a row that are no better than the best.
  std::optional<std::int64_t> patience;
};

/// All that decides a model's outputs, besides its graph.
struct LearnedValues {
  static LearnedValues of(const Learner& learner) {
    return {learner.parameters(), learner.completion()};
  }
  void give_to(Learner& learner) const;

  NamedTensors parameters;
  double completion = 0;
};

struct BestEpoch {
  /// From 1, and 0 while there is none.
  std::int64_t number = 0;
  /// What the selection monitors.
  double value = 0;
  /// Only if they are to be kept.
  LearnedValues weights;

  bool operator==(const BestEpoch& other) const {
    return number == other.number && value == other.value;
  }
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
  /// Of the last whole epoch, if there is validation data.
  std::optional<Score> validation;
  /// Only under a selection that is used.
  BestEpoch best;

  bool operator==(const Progress&) const = default;
};

struct FitOptions {
  std::int64_t epochs = 1;
  Schedule schedule;
  /// Continues from what a callback was given, with the learner as it was then.
  Progress from;
  /// Scored after each epoch. Where processes share a fit, only one of them has it.
  BatchSource* validation = nullptr;
  EpochSelection selection;
  /// With any, each batch's outputs are kept whole.
  Metrics metrics;
  /// One for each class. The training loss becomes the mean that is weighted by them.
  std::vector<double> class_weights;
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
/// each epoch that it finished. It takes the learner's completion from 0 to 1.
std::vector<Score> fit(Learner& learner, BatchSource& batches, const FitOptions& options = {},
                       const FitCallbacks& callbacks = {});

/// Scores one pass over `batches`, without learning.
Score score(Learner& learner, BatchSource& batches, const std::function<void()>& poll = {});
Score score(Learner& learner, BatchSource& batches, const Metrics& metrics,
            const std::function<void()>& poll);

}  // namespace spiketrace
