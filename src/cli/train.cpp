#include <functional>

#include "base/fail.h"
#include "cli/console.h"
#include "cli/plan.h"
#include "cli/results.h"
#include "cli/run_folder.h"
#include "cli/setup.h"

namespace spiketrace::cli {
namespace {

void describe_model(const Plan& plan) {
  std::int64_t parameters = 0;
  for (const auto& [name, tensor] : plan.learner.parameters()) parameters += tensor.size();
  say("{} parameters, trained by {}", parameters, to_string(plan.learner.options().rule));
  const CompilationReport report = plan.learner.report();
  for (const Diagnostic& diagnostic : report.diagnostics()) {
    if (diagnostic.level == Level::info) continue;
    say("{}: {}{}", to_string(diagnostic.level),
        diagnostic.location.known() ? diagnostic.location.str() + ": " : "", diagnostic.message);
  }
}

/// Carries out a plan, with progress, validation and checkpoints.
class Trainer {
 public:
  Trainer(Plan& plan, const Arguments& arguments, const Stopwatch& clock)
      : plan_(plan),
        recipe_(plan.recipe),
        clock_(clock),
        checkpoint_seconds_(arguments.checkpoint_seconds),
        folder_(arguments.out, plan.resumed),
        split_(io::split_samples(plan.data.inputs.size(), recipe_.validation,
                                 random_for(Draw::split, recipe_))),
        batches_(plan.data, split_.training, plan.learner.input_dims(), plan.learner.output_dims(),
                 {.size = recipe_.batch_size,
                  .shuffle = random_for(Draw::order, recipe_),
                  .bucket = recipe_.bucket,
                  .last = recipe_.last,
                  .augmentation = recipe_.augmentation}),
        bar_(recipe_.epochs, *batches_.size()),
        saved_(plan.resumed) {}

  TrainingResult run() {
    const Progress from = plan_.state.progress;
    if (plan_.resumed) {
      say("resuming {} after {} epochs and {} batches", folder_.file().string(), from.epoch,
          from.batch);
    }
    try {
      fit(plan_.learner, batches_,
          {.epochs = recipe_.epochs, .schedule = recipe_.schedule, .from = from},
          {.on_batch = std::bind_front(&Trainer::after_batch, this),
           .on_epoch = std::bind_front(&Trainer::after_epoch, this)});
      if (!result_.validation) validate();
      if (plan_.test) result_.test = score_samples(plan_.learner, recipe_, *plan_.test);
    } catch (const DivergenceError& error) {
      fail<DivergenceError>("{}\n{}", error.what(),
                            saved_ ? "The last good checkpoint is " + folder_.file().string()
                                   : "This run has written no checkpoint");
    }
    folder_.finish();
    result_.model = folder_.file().string();
    result_.epochs = recipe_.epochs;
    result_.seconds = clock_.seconds();
    return result_;
  }

 private:
  void after_batch(const Progress& progress) {
    bar_.show(progress);
    if (since_saved_.seconds() >= checkpoint_seconds_) save(progress);
  }

  void after_epoch(const Progress& progress, const Score& training) {
    validate();
    save(progress);
    bar_.clear();
    say("epoch {:>{}}/{}  train {}{}  {:.1f} s", progress.epoch,
        std::to_string(recipe_.epochs).size(), recipe_.epochs, describe(training),
        result_.validation ? "  validation " + describe(*result_.validation) : "",
        clock_.seconds());
  }

  void validate() {
    if (split_.validation.empty()) return;
    result_.validation = score_samples(plan_.learner, recipe_, plan_.data, split_.validation);
  }

  void save(const Progress& progress) {
    io::write_checkpoint(folder_.file(), {.snapshot = plan_.learner.snapshot(),
                                          .recipe = recipe_.settings,
                                          .run = io::RunState{plan_.state.identity, progress}});
    saved_ = true;
    since_saved_ = {};
  }

  Plan& plan_;
  const io::Recipe& recipe_;
  const Stopwatch& clock_;
  double checkpoint_seconds_;
  RunFolder folder_;
  io::Split split_;
  io::Batches batches_;
  ProgressBar bar_;
  bool saved_;
  Stopwatch since_saved_;
  TrainingResult result_;
};

}  // namespace

void train(const Arguments& arguments) {
  const Stopwatch clock;
  Plan plan = plan_training(arguments);
  describe_model(plan);
  TrainingResult result = Trainer(plan, arguments, clock).run();
  if (arguments.stats) result.trace = plan.learner.total_execution_trace();
  print_training(result, arguments.json);
}

}  // namespace spiketrace::cli
