#include <algorithm>
#include <functional>

#include "base/fail.h"
#include "cli/cluster.h"
#include "cli/console.h"
#include "cli/page.h"
#include "cli/plan.h"
#include "cli/results.h"
#include "cli/run_folder.h"
#include "cli/setup.h"
#include "data/fingerprint.h"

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

data::Split split_of(const Plan& plan) {
  return data::split_samples(plan.data.inputs.size(), plan.recipe.validation,
                             random_for(Draw::split, plan.recipe));
}

data::Batches training_batches(const Plan& plan, const Cluster& cluster) {
  const recipe::Recipe& recipe = plan.recipe;
  return {plan.data,
          split_of(plan).training,
          plan.learner.input_dims(),
          plan.learner.output_dims(),
          {.size = recipe.batch_size,
           .shuffle = random_for(Draw::order, recipe),
           .bucket = recipe.bucket,
           .last = recipe.last,
           .augmentation = recipe.augmentation,
           .share = cluster.rank(),
           .shares = cluster.size()}};
}

FitOptions fit_options(const Plan& plan) {
  return {
      .epochs = plan.recipe.epochs, .schedule = plan.recipe.schedule, .from = plan.state.progress};
}

/// The model is shown on the test set, or else on the validation set, or else on some training
/// data.
void observe(Plan& plan, Page& page) {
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
  page.confusion = count_confusion(plan.learner, all);

  samples.resize(std::min(
      {samples.size(), kWatchedSamples, static_cast<std::size_t>(plan.recipe.batch_size)}));
  std::vector<std::int64_t> lengths;
  for (const std::int64_t sample : samples) lengths.push_back(data.inputs.lengths[sample]);
  std::ranges::sort(lengths);
  data::Batches watched = batches_of(samples, std::ssize(samples));
  watched.start(0);
  page.activity = watch_spikes(plan.learner, watched.next()->inputs, lengths);
}

/// Carries out a plan, with progress, validation and checkpoints.
class Trainer {
 public:
  Trainer(Plan& plan, const Arguments& arguments, const Cluster& cluster, const Stopwatch& clock)
      : plan_(plan),
        recipe_(plan.recipe),
        clock_(clock),
        checkpoint_seconds_(arguments.checkpoint_seconds),
        sum_across_(cluster.sum_across()),
        folder_(arguments.run_folder(), plan.resumed),
        split_(split_of(plan)),
        batches_(training_batches(plan, cluster)),
        bar_(recipe_.epochs, *batches_.size()),
        saved_(plan.resumed) {}

  TrainingResult run() {
    const Progress from = plan_.state.progress;
    if (plan_.resumed) {
      say("resuming {} after {} epochs and {} batches", folder_.file().string(), from.epoch,
          from.batch);
      page_.history.continue_from(folder_.metrics(), from.epoch);
    }
    try {
      fit(plan_.learner, batches_, fit_options(plan_),
          {.on_batch = std::bind_front(&Trainer::after_batch, this),
           .on_epoch = std::bind_front(&Trainer::after_epoch, this),
           .sum_across = sum_across_});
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
    result_.trace = plan_.learner.total_execution_trace();
    write_page();
    return result_;
  }

 private:
  void after_batch(const Progress& progress) {
    bar_.show(progress);
    if (since_saved_.seconds() >= checkpoint_seconds_) save(progress);
  }

  void after_epoch(const Progress& progress, const Score& training) {
    validate();
    page_.history.add(progress.epoch, clock_.seconds(), training, result_.validation);
    formats::write_atomically(folder_.metrics(), page_.history.to_csv());
    save(progress);
    bar_.clear();
    say("epoch {:>{}}/{}  train {}{}  {:.1f} s", progress.epoch,
        std::to_string(recipe_.epochs).size(), recipe_.epochs, describe(training),
        result_.validation ? "  validation " + describe(*result_.validation) : "",
        clock_.seconds());
  }

  void write_page() {
    page_.title = result_.model;
    page_.facts = {
        {"Data", plan_.data.inputs.file.empty() ? "the built-in task" : plan_.data.inputs.file},
        {"Rule", to_string(plan_.learner.options().rule)},
        {"Epochs", std::to_string(result_.epochs)}};
    if (result_.validation) page_.facts.emplace_back("Validation", describe(*result_.validation));
    if (result_.test) page_.facts.emplace_back("Test", describe(*result_.test));
    page_.classes = recipe_.classes;
    page_.report = plan_.learner.report().to_str(2);
    observe(plan_, page_);
    formats::write_atomically(folder_.page(), page_.html());
    say("curves and spikes are in {}", folder_.page().string());
  }

  void validate() {
    if (split_.validation.empty()) return;
    result_.validation = score_samples(plan_.learner, recipe_, plan_.data, split_.validation);
  }

  void save(const Progress& progress) {
    exchange::write_checkpoint(folder_.file(),
                               {.snapshot = plan_.learner.snapshot(),
                                .recipe = recipe_.settings,
                                .run = exchange::RunState{plan_.state.identity, progress}});
    saved_ = true;
    since_saved_ = {};
  }

  Plan& plan_;
  const recipe::Recipe& recipe_;
  const Stopwatch& clock_;
  double checkpoint_seconds_;
  SumAcross sum_across_;
  RunFolder folder_;
  data::Split split_;
  data::Batches batches_;
  ProgressBar bar_;
  bool saved_;
  Stopwatch since_saved_;
  TrainingResult result_;
  Page page_{.history = {"epoch"}};
};

}  // namespace

void train(const Arguments& given) {
  const Stopwatch clock;
  const Cluster cluster;
  const bool is_live = given.data.inputs == "-";
  if (is_live && cluster.size() > 1)
    fail("a live stream is one sample, which cannot be shared; leave mpirun out");
  if (is_live) return train_live(given);
  if (!given.classes.empty())
    fail("--classes is for a live stream, since a file shows its own; leave it out");
  Arguments arguments = given;
  arguments.device = cluster.sharing_cores(given.device);
  Plan plan = plan_training(arguments);
  describe_model(plan);

  if (cluster.size() > 1) {
    say("{} processes share each batch", cluster.size());
    cluster.require_same(plan.state.identity.inputs + plan.state.identity.targets, "their data");
    std::string start = fmt::format("{} {}", plan.state.progress.total_batches,
                                    data::fingerprint(plan.learner.parameters()));
    for (const auto& [key, setting] : plan.recipe.settings) start += key + setting.text;
    cluster.require_same(start, "their settings or their checkpoint");
  }
  if (cluster.rank() > 0) {
    plan.learner.reseed(random_for(Draw::noise, plan.recipe)
                            .fork(cluster.rank())
                            .fork(plan.state.progress.total_batches)
                            .bits());
    data::Batches batches = training_batches(plan, cluster);
    fit(plan.learner, batches, fit_options(plan), {.sum_across = cluster.sum_across()});
    return;
  }
  TrainingResult result = Trainer(plan, arguments, cluster, clock).run();
  if (!arguments.stats) result.trace.reset();
  print_training(result, arguments.json);
}

}  // namespace spiketrace::cli
