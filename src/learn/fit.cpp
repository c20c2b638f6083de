#include "spiketrace/learn/fit.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/fail.h"
#include "learn/accuracy.h"
#include "learn/lookahead.h"

namespace spiketrace {
namespace {

/// Puts `batch` through `call`, a method of the learner, and adds how it did to `score`.
template <class Call>
void measure(Learner& learner, const Batch& batch, const Lookahead& pass,
             const FitCallbacks& callbacks, Score& total, const Call& call) {
  AccuracyCounter accuracy(batch, learner);
  CallOptions options{.keep_outputs = false,
                      .poll = callbacks.poll,
                      .upcoming = pass.upcoming(),
                      .sum_across = callbacks.sum_across};
  if (accuracy.has_labels()) {
    options.on_outputs = std::bind_front(&AccuracyCounter::see, &accuracy);
  }
  const Result result = call(options);
  Score own;
  accuracy.add_to(own);
  std::array<double, 4> sums{result.loss * std::max(result.weight, 1.0), result.weight,
                             static_cast<double>(own.correct),
                             static_cast<double>(own.predictions)};
  if (callbacks.sum_across) callbacks.sum_across(sums);
  total.loss_sum += sums[0];
  total.weight += sums[1];
  total.correct += static_cast<std::int64_t>(sums[2]);
  total.predictions += static_cast<std::int64_t>(sums[3]);
}

void start_epoch(BatchSource& batches, const Progress& progress) {
  batches.start(progress.epoch);
  for (std::int64_t skipped = 0; skipped < progress.batch; ++skipped) {
    if (!batches.next()) {
      fail("fit was to resume after batch {}, but epoch {} has only {}; give it the same batches",
           progress.batch, progress.epoch + 1, skipped);
    }
  }
}

double epochs_done(const Progress& progress, std::optional<std::int64_t> epoch_size) {
  if (epoch_size.value_or(0) <= 0) return progress.epoch;
  return progress.epoch + std::min(static_cast<double>(progress.batch) / *epoch_size, 1.0);
}

}  // namespace

std::optional<double> Score::accuracy() const {
  if (predictions == 0) return std::nullopt;
  return static_cast<double>(correct) / predictions;
}

std::vector<Score> fit(Learner& learner, BatchSource& batches, const FitOptions& options,
                       const FitCallbacks& callbacks) {
  if (options.epochs < 0) fail("fit was asked for {} epochs; give 0 or more", options.epochs);
  std::vector<Score> history;
  Progress progress = options.from;
  while (progress.epoch < options.epochs) {
    start_epoch(batches, progress);
    const std::optional<std::int64_t> size = batches.size();
    Lookahead pass(batches, learner);
    while (const Batch* batch = pass.next()) {
      const double scale = options.schedule.scale(epochs_done(progress, size), options.epochs,
                                                  progress.total_batches);
      try {
        measure(learner, *batch, pass, callbacks, progress.score,
                [&](const CallOptions& call) { return learner.train(*batch, call, scale); });
      } catch (const DivergenceError& error) {
        fail<DivergenceError>("epoch {}, batch {}: {}", progress.epoch + 1, progress.batch + 1,
                              error.what());
      }
      ++progress.batch;
      ++progress.total_batches;
      if (callbacks.on_batch) callbacks.on_batch(progress);
    }
    if (progress.batch == 0) {
      fail("epoch {} has no batches; give a source that can be read once for each epoch",
           progress.epoch + 1);
    }
    history.push_back(std::exchange(progress.score, {}));
    progress.batch = 0;
    ++progress.epoch;
    if (callbacks.on_epoch) callbacks.on_epoch(progress, history.back());
  }
  return history;
}

Score score(Learner& learner, BatchSource& batches, const std::function<void()>& poll) {
  Score total;
  batches.start(0);
  Lookahead pass(batches, learner);
  while (const Batch* batch = pass.next()) {
    measure(learner, *batch, pass, {.poll = poll}, total,
            [&](const CallOptions& call) { return learner.evaluate(*batch, call); });
  }
  return total;
}

}  // namespace spiketrace
