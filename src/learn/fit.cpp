#include "spiketrace/learn/fit.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/fail.h"
#include "base/text.h"
#include "learn/class_weights.h"
#include "learn/lookahead.h"
#include "learn/scoring.h"

namespace spiketrace {
namespace {

void check_selection(const FitOptions& options, bool is_shared) {
  const EpochSelection& selection = options.selection;
  std::vector<std::string> names{"loss", "accuracy"};
  for (const auto& [name, metric] : options.metrics) {
    if (std::ranges::count(names, name) > 0) fail("a metric is called '{}'; rename it", name);
    if (!metric) fail("the metric '{}' is empty; give a function", name);
    names.push_back(name);
  }
  if (std::ranges::count(names, selection.monitor) == 0)
    fail("there is no '{}' to monitor; {}", selection.monitor, suggest(selection.monitor, names));
  if (!selection.is_used()) {
    if (selection.monitor == "loss" && !selection.lower_is_better) return;
    fail("monitor is '{}', and nothing depends on it; give patience or keep_best too",
         selection.monitor);
  }
  if (options.metrics.contains(selection.monitor) && !selection.lower_is_better)
    fail("monitor is the metric '{}'; say with lower_is_better which way is good",
         selection.monitor);
  if (selection.patience.value_or(1) < 1)
    fail("patience is {}; give 1 or more epochs", *selection.patience);
  const BestEpoch& best = options.from.best;
  if (selection.keep_best && best.number > 0 && best.weights.parameters.empty()) {
    fail(
        "keep_best is set, and the fit that is resumed did not keep its best epoch, {}; clear "
        "from.best, or leave keep_best out",
        best.number);
  }
  if (options.validation == nullptr && !is_shared)
    fail("patience and keep_best go by validation data, and there is none; give some");
}

double monitored(const Score& score, const std::string& name) {
  if (score.weight == 0) fail("the validation data has no step with a target; give some");
  if (name == "loss") return score.loss();
  if (name != "accuracy") return score.metrics().at(name);
  if (!score.accuracy())
    fail("monitor is 'accuracy', and these targets and this loss give none; monitor the loss");
  return *score.accuracy();
}

class Fitter {
 public:
  Fitter(Learner& learner, BatchSource& batches, const FitOptions& options,
         const FitCallbacks& callbacks)
      : learner_(learner),
        batches_(batches),
        options_(options),
        selection_(options.selection),
        callbacks_(callbacks),
        class_weights_(options.class_weights, learner.output_dims()),
        progress_(options.from) {
    // A fit that is resumed may have more epochs than before.
    if (progress_.best.number > 0)
      progress_.best.weights.completion =
          static_cast<double>(progress_.best.number) / options.epochs;
  }

  std::vector<Score> run() {
    std::vector<Score> history;
    while (progress_.epoch < options_.epochs && !has_run_out_of_patience()) {
      try {
        train_epoch();
        history.push_back(std::exchange(progress_.score, {}));
        progress_.batch = 0;
        ++progress_.epoch;
        set_completion();
        validate();
      } catch (const DivergenceError&) {
        return_to_best();
        throw;
      }
      if (callbacks_.on_epoch) callbacks_.on_epoch(progress_, history.back());
    }
    if (selection_.is_used() && !history.empty() && progress_.best.number == 0)
      fail(
          "the validation {} was NaN after every epoch, so none is the best; monitor something "
          "else",
          selection_.monitor);
    return_to_best();
    return history;
  }

 private:
  void return_to_best() {
    if (selection_.keep_best && progress_.best.number > 0) progress_.best.weights.give_to(learner_);
  }

  bool has_run_out_of_patience() const {
    // The epochs of a fit that is resumed may not have been judged.
    const std::int64_t since =
        progress_.best.number > 0 ? progress_.best.number : options_.from.epoch;
    return selection_.patience && progress_.epoch - since >= *selection_.patience;
  }

  double epochs_done() const {
    if (epoch_size_.value_or(0) <= 0) return progress_.epoch;
    return progress_.epoch + std::min(static_cast<double>(progress_.batch) / *epoch_size_, 1.0);
  }

  void set_completion() { learner_.set_completion(epochs_done() / options_.epochs); }

  void start_epoch() {
    batches_.start(progress_.epoch);
    for (std::int64_t skipped = 0; skipped < progress_.batch; ++skipped) {
      if (!batches_.next()) {
        fail("fit was to resume after batch {}, but epoch {} has only {}; give it the same batches",
             progress_.batch, progress_.epoch + 1, skipped);
      }
    }
    epoch_size_ = batches_.size();
  }

  void train_epoch() {
    start_epoch();
    Lookahead pass(batches_, learner_);
    while (const Batch* batch = pass.next()) {
      try {
        train_batch(*batch, pass);
      } catch (const DivergenceError& error) {
        fail<DivergenceError>("epoch {}, batch {}: {}", progress_.epoch + 1, progress_.batch + 1,
                              error.what());
      }
      ++progress_.batch;
      ++progress_.total_batches;
      if (callbacks_.on_batch) callbacks_.on_batch(progress_);
    }
    if (progress_.batch == 0) {
      fail("epoch {} has no batches; give a source that can be read once for each epoch",
           progress_.epoch + 1);
    }
  }

  void train_batch(const Batch& batch, const Lookahead& pass) {
    set_completion();
    const double scale =
        options_.schedule.scale(epochs_done(), options_.epochs, progress_.total_batches);
    const CallOptions options{
        .poll = callbacks_.poll, .upcoming = pass.upcoming(), .sum_across = callbacks_.sum_across};
    const Batch weighted = class_weights_.apply(batch);
    measure(learner_, batch, options, options_.metrics, progress_.score,
            [&](const CallOptions& call) { return learner_.train(weighted, call, scale); });
  }

  void validate() {
    if (options_.validation != nullptr)
      progress_.validation =
          score(learner_, *options_.validation, options_.metrics, callbacks_.poll);
    if (!selection_.is_used()) return;
    double value =
        options_.validation != nullptr ? monitored(*progress_.validation, selection_.monitor) : 0;
    // So that every process makes the same choice.
    if (callbacks_.sum_across) callbacks_.sum_across({&value, 1});
    BestEpoch& best = progress_.best;
    const bool lower_is_better = selection_.lower_is_better.value_or(selection_.monitor == "loss");
    const bool is_better = lower_is_better ? value < best.value : value > best.value;
    if (std::isnan(value) || (best.number > 0 && !is_better)) return;
    best = {progress_.epoch, value,
            selection_.keep_best ? LearnedValues::of(learner_) : LearnedValues{}};
  }

  Learner& learner_;
  BatchSource& batches_;
  const FitOptions& options_;
  const EpochSelection& selection_;
  const FitCallbacks& callbacks_;
  ClassWeights class_weights_;
  Progress progress_;
  std::optional<std::int64_t> epoch_size_;
};

}  // namespace

void LearnedValues::give_to(Learner& learner) const {
  learner.set_parameters(parameters);
  learner.set_completion(completion);
}

std::vector<Score> fit(Learner& learner, BatchSource& batches, const FitOptions& options,
                       const FitCallbacks& callbacks) {
  if (options.epochs < 0) fail("fit was asked for {} epochs; give 0 or more", options.epochs);
  if (learner.program_loss() && !options.class_weights.empty())
    fail("class_weights are for class labels, and a program loss has none; leave them out");
  check_selection(options, static_cast<bool>(callbacks.sum_across));
  return Fitter(learner, batches, options, callbacks).run();
}

}  // namespace spiketrace
