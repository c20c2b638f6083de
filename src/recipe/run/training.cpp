#include "recipe/run/training.h"

#include <algorithm>
#include <functional>

#include "base/fail.h"
#include "data/fingerprint.h"
#include "recipe/page/page.h"
#include "recipe/run/run_folder.h"
#include "recipe/setup.h"

namespace spiketrace::recipe {
namespace {

data::Batches training_batches(const Plan& plan, const data::Share& share) {
  const Recipe& recipe = plan.recipe;
  return {plan.data,
          split_of(plan).training,
          plan.learner.input_dims(),
          plan.learner.output_dims(),
          {.size = recipe.batch_size,
           .shuffle = random_for(Draw::order, recipe),
           .bucket = recipe.bucket,
           .last = recipe.last,
           .augmentation = recipe.augmentation,
           .share = share.rank,
           .shares = share.processes}};
}

std::vector<double> class_weights(const Plan& plan) {
  const Recipe& recipe = plan.recipe;
  const data::Targets& targets = plan.data.targets;
  if (!recipe.balances_classes) return recipe.class_weights;

  std::vector<double> weights(plan.learner.output_dims().back());
  const std::span<const std::int32_t> labels = targets.array.values<std::int32_t>();
  const std::int64_t stored = std::ssize(labels) / plan.data.inputs.size();
  for (const std::int64_t sample : split_of(plan).training) {
    const std::int64_t length = plan.data.inputs.lengths()[sample];
    for (std::int64_t step = length - std::min(recipe.last.value_or(length), length); step < length;
         ++step) {
      const std::int32_t label = labels[sample * stored + (targets.per_step ? step : 0)];
      if (label != data::kNoLabel) ++weights[label];
    }
  }
  for (double& weight : weights) weight = weight > 0 ? 1 / weight : 0;
  return weights;
}

FitOptions fit_options(const Plan& plan, BatchSource* validation = nullptr) {
  return {.epochs = plan.recipe.epochs,
          .schedule = plan.recipe.schedule,
          .from = plan.state.progress,
          .validation = validation,
          .selection = plan.recipe.selection,
          .class_weights = class_weights(plan)};
}

/// The model is shown on the test set, or else on the validation set, or else on some training
/// data.
void observe(const Plan& plan, Learner& learner, Page& page) {
  constexpr std::size_t kMostTrainingSamples = 1024, kWatchedSamples = 16;
  const data::Split split = split_of(plan);
  const data::Dataset& data = plan.test ? *plan.test : plan.data;
  data::Samples samples = plan.test ? data::split_samples(data.inputs.size(), 0, Random(0)).training
                          : split.validation.empty() ? split.training
                                                     : split.validation;
  page.measured_on = plan.test                  ? "the test set"
                     : split.validation.empty() ? "training data"
                                                : "the validation set";
  if (!plan.test && split.validation.empty())
    samples.resize(std::min(samples.size(), kMostTrainingSamples));
  const auto batches_of = [&](const data::Samples& chosen, std::int64_t size) {
    return data::Batches(data, chosen, plan.learner.input_dims(), plan.learner.output_dims(),
                         {.size = size, .last = plan.recipe.last});
  };
  data::Batches all = batches_of(samples, plan.recipe.batch_size);
  page.confusion = count_confusion(learner, all);

  samples.resize(std::min(
      {samples.size(), kWatchedSamples, static_cast<std::size_t>(plan.recipe.batch_size)}));
  data::Batches watched = batches_of(samples, std::ssize(samples) * data.targets.group.value_or(1));
  watched.start(0);
  const Batch batch = *watched.next();
  page.activity = watch_spikes(learner, batch.inputs, watched.lengths());
}

/// A layer that has fallen silent passes nothing up, and the loss merely stays flat.
void warn_of_silence(const Page& page, Observer& observer) {
  constexpr double kSilentShare = 0.95;
  for (const Activity& layer : page.activity) {
    const std::int64_t silent = std::ranges::count(layer.rates, 0);
    if (silent < kSilentShare * std::ssize(layer.rates)) continue;
    observer.warn(
        fmt::format("{} of the {} neurons of {} never fired on a batch of {}; if the model has "
                    "learned too little, raise their weight_scale",
                    silent, layer.rates.size(), layer.layer, page.measured_on));
  }
}

/// Carries out a plan, with progress, validation and checkpoints.
class Trainer {
 public:
  Trainer(Plan& plan, const Request& request, Observer& observer)
      : plan_(plan),
        recipe_(plan.recipe),
        settings_(recipe_.to_settings()),
        observer_(observer),
        checkpoint_seconds_(request.checkpoint_seconds),
        sum_across_(request.share.sum_across),
        folder_(request.folder, plan.resumed, observer),
        batches_(training_batches(plan, request.share)),
        progress_(plan.state.progress),
        saved_(plan.resumed) {
    if (data::Samples held_out = split_of(plan).validation; !held_out.empty())
      validation_.emplace(scoring_batches(plan.learner, recipe_, plan.data, std::move(held_out)));
    if (recipe_.tensorboard) page_.history.log.emplace(request.folder);
  }

  TrainingResult run() {
    const Progress from = progress_;
    if (plan_.resumed) {
      observer_.note(fmt::format("resuming {} after {} epochs and {} batches",
                                 folder_.file().string(), from.epoch, from.batch));
      page_.history.continue_from(folder_.metrics(), from.epoch);
    }
    try {
      if (recipe_.selection.keep_best) last_ = LearnedValues::of(plan_.learner);
      fit(plan_.learner, batches_, fit_options(plan_, validation_ ? &*validation_ : nullptr),
          {.on_batch = std::bind_front(&Trainer::after_batch, this),
           .on_epoch = std::bind_front(&Trainer::after_epoch, this),
           .sum_across = sum_across_});
      conclude();
      if (plan_.test) {
        result_.test = score_samples(judge(), recipe_, *plan_.test, [&] { observer_.poll(); });
      }
    } catch (const DivergenceError& error) {
      fail<DivergenceError>("{}\n{}", error.what(),
                            saved_ ? "The last good checkpoint is " + folder_.file().string()
                                   : "This run has written no checkpoint");
    }
    folder_.finish(observer_);
    result_.model = folder_.file().string();
    result_.epochs = progress_.epoch;
    result_.history = page_.history;
    result_.seconds = plan_.clock.seconds();
    result_.trace = plan_.learner.total_execution_trace();
    write_page();
    // Scoring has moved the model's random numbers on, so only the folder's file resumes exactly.
    exchange::attach(
        plan_.learner,
        {.snapshot = plan_.learner.extras(), .recipe = settings_, .has_left_its_run = true});
    return result_;
  }

 private:
  /// The learner for the test set. That has a label for each sample, whatever taught the model.
  Learner& judge() {
    if (!plan_.program || !plan_.test) return plan_.learner;
    if (!judge_) {
      judge_.emplace(plan_.learner.snapshot(), plan_.learner.options().device);
      choose_loss(*judge_, recipe_, data::TargetKind::labels);
    }
    return *judge_;
  }

  /// A run stops only between batches, since only there can it be saved to resume exactly.
  void after_batch(const Progress& progress) {
    try {
      observer_.on_batch(progress, *batches_.size());
      observer_.poll();
    } catch (...) {
      save(progress);
      throw;
    }
    if (since_saved_.seconds() >= checkpoint_seconds_) save(progress);
  }

  void after_epoch(const Progress& progress, const Score& training) {
    progress_ = progress;
    result_.validation = progress.validation;
    if (recipe_.selection.keep_best) last_ = LearnedValues::of(plan_.learner);
    page_.history.add(progress.epoch, plan_.clock.seconds(), training, result_.validation);
    formats::write_atomically(folder_.metrics(), page_.history.to_csv());
    save(progress);
    observer_.on_epoch({progress.epoch, training, result_.validation, plan_.clock.seconds()});
    observer_.poll();
  }

  void write_page() {
    page_.title = shown_path(result_.model);
    page_.facts = {{"Data", plan_.data.inputs.file.empty() ? "the built-in task"
                                                           : shown_path(plan_.data.inputs.file)},
                   {"Rule", to_string(plan_.learner.options().rule)},
                   {"Epochs", std::to_string(result_.epochs)}};
    if (result_.best_epoch)
      page_.facts.emplace_back("Epoch kept", std::to_string(*result_.best_epoch));
    if (result_.validation) page_.facts.emplace_back("Validation", describe(*result_.validation));
    if (result_.test) page_.facts.emplace_back("Test", describe(*result_.test));
    page_.classes = recipe_.classes;
    page_.recipe = settings_;
    page_.report = plan_.learner.report().to_str(2);
    observe(plan_, judge(), page_);
    formats::write_atomically(folder_.page(), page_.html());
    warn_of_silence(page_, observer_);
    observer_.note("curves and spikes are in " + folder_.page().string());
  }

  /// The fit has left the learner with the values that are to be kept.
  void conclude() {
    if (progress_.epoch < recipe_.epochs) {
      observer_.note(fmt::format("stopped after epoch {}, since none has been better than epoch {}",
                                 progress_.epoch, progress_.best.number));
    }
    if (recipe_.selection.keep_best && progress_.best.number > 0) {
      result_.best_epoch = progress_.best.number;
      observer_.note(fmt::format("the model is that of epoch {}, which had the best validation {}",
                                 progress_.best.number, recipe_.selection.monitor));
      if (progress_ != plan_.state.progress || !plan_.state.last) save(progress_, last_);
      result_.validation.reset();
    }
    if (validation_ && !result_.validation) result_.validation = score(plan_.learner, *validation_);
  }

  void save(const Progress& progress, const std::optional<LearnedValues>& last = std::nullopt) {
    exchange::write_checkpoint(folder_.file(),
                               {.snapshot = plan_.learner.snapshot(),
                                .recipe = settings_,
                                .run = exchange::RunState{plan_.state.identity, progress, last}});
    saved_ = true;
    since_saved_ = {};
  }

  Plan& plan_;
  const Recipe& recipe_;
  formats::Settings settings_;
  Observer& observer_;
  double checkpoint_seconds_;
  SumAcross sum_across_;
  RunFolder folder_;
  data::Batches batches_;
  std::optional<data::Batches> validation_;
  /// After the latest whole epoch.
  Progress progress_;
  /// Under keep_best, the learner's values then.
  std::optional<LearnedValues> last_;
  std::optional<Learner> judge_;
  bool saved_;
  Stopwatch since_saved_;
  TrainingResult result_;
  Page page_{.history = {"epoch"}};
};

}  // namespace

TrainingResult train(Plan& plan, const Request& request, Observer& observer) {
  return Trainer(plan, request, observer).run();
}

void train_share(Plan& plan, const data::Share& share) {
  // Only the first process's random numbers are saved, so these depend on the batch alone.
  const auto reseed = [&](const Progress& progress) {
    plan.learner.reseed(
        random_for(Draw::noise, plan.recipe).fork(share.rank).fork(progress.total_batches).bits());
  };
  reseed(plan.state.progress);
  data::Batches batches = training_batches(plan, share);
  fit(plan.learner, batches, fit_options(plan),
      {.on_batch = reseed, .sum_across = share.sum_across});
}

std::string starting_point(const Plan& plan) {
  std::string text = fmt::format("{} {}", plan.state.progress.total_batches,
                                 data::fingerprint(plan.learner.parameters()));
  for (const auto& [key, setting] : plan.recipe.to_settings()) text += key + setting.text;
  return text;
}

}  // namespace spiketrace::recipe
