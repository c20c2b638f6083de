// A run is first described as if it were to start from the beginning: its recipe, its data and the
// model that it starts from. If it resumes, that description must match the stored one, and the
// learner is the checkpoint's.
#include "recipe/run/plan.h"

#include <utility>

#include "base/fail.h"
#include "compiler/learning_rule.h"
#include "data/cue_task.h"
#include "data/fingerprint.h"
#include "data/sets/folders.h"
#include "learn/class_weights.h"
#include "learn/snapshots.h"
#include "recipe/program_data.h"
#include "recipe/run/resume.h"
#include "recipe/run/run_folder.h"
#include "recipe/saved_model.h"
#include "recipe/setup.h"
#include "recipe/unused.h"

namespace spiketrace::recipe {
namespace {

constexpr std::int64_t kTaskSamples = 1024;
constexpr std::int64_t kTaskTestSamples = 256;

struct TrainingData {
  data::Dataset training;
  std::optional<data::Dataset> test;
  std::optional<ProgramLoss> program;
};

class Planner {
 public:
  Planner(Request request, Observer& observer)
      : request_(std::move(request)), observer_(observer), run_(find_run()) {
    // A run may have begun under a release in which that was the default.
    if (run_ && run_->rule().window == 1) request_.sources.default_window = 1;
    if (run_) keep_leading_silence();
  }

  Plan plan() const {
    const bool began_with_model = run_ && !run_->run->identity.initial_model.empty();
    Plan plan = request_.model || began_with_model ? plan_saved_model() : plan_new_model();
    plan.state.identity.targets = data::fingerprint(plan.data.targets);
    if (run_) {
      plan.state.identity.inputs =
          data::fingerprint_like(run_->run->identity.inputs, plan.data.inputs);
      require_same_run(*run_, plan);
      plan.state = *run_->run;
      plan.resumed = true;
      if (plan.state.last) plan.state.last->give_to(plan.learner);
    } else {
      plan.learner.reseed(random_for(Draw::noise, plan.recipe).bits());
      if (plan.program) plan.learner.set_program_loss(*plan.program);
    }
    plan.state.identity.inputs = data::fingerprint(plan.data.inputs);
    return plan;
  }

 private:
  /// The first release began SpikingJelly's gestures at time 0, and not at their first event. A run
  /// that began so goes on so, and from now on says that in its settings.
  void keep_leading_silence() {
    if (!request_.data.inputs || !data::is_gesture_of_spikingjelly(*request_.data.inputs)) return;
    const std::optional<std::string> start = Recipe::from(run_->recipe).binning.start;
    if (start ? start != "zero" : !data::is_of_first_release(run_->run->identity.inputs)) return;
    run_->recipe["binning.start"] = {"zero"};
    request_.sources.config.emplace("binning.start", formats::Setting{"zero"});
  }

  std::optional<exchange::Checkpoint> find_run() const {
    if (!request_.resume) return std::nullopt;
    const std::optional<std::filesystem::path> path = RunFolder::latest(request_.folder);
    if (!path) {
      observer_.note(request_.folder +
                     " holds no checkpoint yet, so the run starts from the beginning");
      return std::nullopt;
    }
    exchange::Checkpoint run = exchange::read_checkpoint(*path);
    require_in_its_run(run);
    if (!run.run) {
      fail(
          "{} was not written by `spiketrace train` on files, so there is no run to resume; use "
          "--init",
          run.file);
    }
    return run;
  }

  /// Without a config, a run that resumes has the settings that it stored.
  formats::Settings resumed_settings() const {
    return run_ && !request_.sources.config_file ? run_->recipe : formats::Settings();
  }

  Plan plan_new_model() const {
    Recipe defaults;
    // The built-in task's schedule ignores the number of epochs, so that resuming can add some.
    if (!request_.data.inputs) defaults.schedule = {.name = "exponential", .period = 2};
    Recipe recipe = request_.sources.resolve(resumed_settings(), defaults);
    report_unused_reset(request_, observer_);
    auto [training, test, program] = read_training_data(recipe, std::nullopt, nullptr);
    fit_to_data(recipe, training);
    // A recording's highest channels may happen to fire only in the test set.
    const std::int64_t least_inputs = test && training.inputs.binned ? test->inputs.channels : 0;
    Learner learner = run_ ? run_->restore(request_.device)
                           : build_learner(recipe, training, least_inputs, request_.device);
    return {std::move(recipe), std::move(training), std::move(test), std::move(learner), program};
  }

  Plan plan_saved_model() const {
    SavedModel saved = open_initial_model();
    leave_model_out(saved, request_, observer_);
    auto& [initial, recipe] = saved;
    Learner learner = run_ ? run_->restore(request_.device)
                           : initial.restore(request_.device, recipe.compile.rule);
    const bool has_loss = run_ ? initial.step().loss.has_value() : learner.has_loss();
    auto [training, test, program] =
        read_training_data(recipe, learner.input_dims(), &initial.snapshot);
    if (!has_loss || program) recipe.loss = training.targets.kind;
    if (!run_) {
      learner.reset();
      choose_loss(learner, recipe, training.targets.kind);
    }
    Plan plan{std::move(recipe), std::move(training), std::move(test), std::move(learner), program};
    plan.state.identity.initial_model = request_.model
                                            ? data::fingerprint(saved_parameters(initial.snapshot))
                                            : run_->run->identity.initial_model;
    return plan;
  }

  /// A run that resumes no longer needs the model that it began with, and can stand in for it.
  SavedModel open_initial_model() const {
    if (request_.model)
      return open_model(request_, observer_, {.trains = true, .resumed = resumed_settings()});
    return {*run_,
            request_.sources.resolve(formats::overlay(inherited_from(*run_), resumed_settings()))};
  }

  /// `inputs` is what a saved model takes. A new one gets a dt if the data turns out to need one.
  TrainingData read_training_data(Recipe& recipe, std::optional<Dims> inputs,
                                  const Snapshot* initial) const {
    TrainingData data;
    data.program =
        choose_program(request_.sources, run_ ? &run_->snapshot : initial, recipe, observer_);
    if (!request_.data.inputs && data.program)
      fail("the built-in task has class labels, and the loss is a program; give data for it");
    if (!request_.data.inputs) return make_task(recipe);
    const bool had_dt = recipe.binning.dt.has_value();
    if (!had_dt && !inputs) recipe.binning.dt = kDefaultDt;
    if (run_) {
      // A series is read by the names that the run has, or with none so as to fit its model.
      const Recipe stored = Recipe::from(run_->recipe);
      recipe.input_names = stored.input_names;
      if (!stored.binning.dt) inputs = run_->step().input.dims;
    }
    data.training = data.program
                        ? read_program_data(*data.program, request_, recipe, inputs, observer_)
                        : read_data(request_.data, request_, recipe, inputs, observer_);
    if (!had_dt && !data.training.inputs.binned) recipe.binning.dt.reset();
    if (!request_.test.inputs) return data;

    if (data.program) require_one_network(*data.program);
    Recipe alike = recipe;
    alike.loss = data.training.targets.kind;
    data.test = read_data(request_.test, request_, alike, inputs, observer_);
    if (alike.classes != recipe.classes) {
      fail("{} has classes with names, and {} has numbers; name them alike", *request_.test.inputs,
           *request_.data.inputs);
    }
    return data;
  }

  TrainingData make_task(const Recipe& recipe) const {
    observer_.note(
        "no data given, so the task is delayed cue recall: name which of 4 cues came 50 steps ago");
    report_unused_reading(request_, observer_);
    if (recipe.loss == data::TargetKind::values)
      fail("the built-in task has class labels; use the loss cross_entropy, or give data");
    return {data::make_cue_task(kTaskSamples, random_for(Draw::task, recipe)),
            data::make_cue_task(kTaskTestSamples, random_for(Draw::task_test, recipe))};
  }

  Request request_;
  Observer& observer_;
  /// The checkpoint to resume.
  std::optional<exchange::Checkpoint> run_;
};

void describe_model(const Learner& learner, Observer& observer) {
  std::int64_t parameters = 0;
  for (const auto& [name, tensor] : learner.parameters()) parameters += tensor.size();
  observer.note(
      fmt::format("{} parameters, trained by {}", parameters, to_string(learner.options().rule)));
  const CompilationReport report = learner.report();
  for (const Diagnostic& diagnostic : report.diagnostics()) {
    if (diagnostic.level == Level::info) continue;
    const std::string place = diagnostic.location.known() ? diagnostic.location.str() + ": " : "";
    observer.warn(place + diagnostic.message);
  }
}

void check_class_weights(const Plan& plan) {
  const Recipe& recipe = plan.recipe;
  const data::Targets& targets = plan.data.targets;
  if (!recipe.balances_classes && recipe.class_weights.empty()) return;
  if (targets.kind != data::TargetKind::labels)
    fail("loss.class_weights is for class labels, and {} has values; leave it out", targets.file);
  const ClassWeights checked(recipe.class_weights, plan.learner.output_dims());
}

}  // namespace

data::Split split_of(const Plan& plan) {
  return data::split_samples(plan.data.units(), plan.recipe.validation,
                             random_for(Draw::split, plan.recipe));
}

Plan plan_training(const Request& request, Observer& observer) {
  const Stopwatch clock;
  Plan plan = Planner(request, observer).plan();
  plan.clock = clock;
  if (LearningRule(plan.learner.options().rule).follows_modulator() &&
      !(request.model && !plan.recipe.loss)) {
    fail(
        "{} learns from a modulator, which a recipe cannot express; write one in Python or C++, "
        "and pass the saved model to --init",
        to_string(plan.learner.options().rule));
  }
  plan.learner.set_optimizer(plan.recipe.optimizer);
  if (plan.recipe.selection.is_used() && split_of(plan).validation.empty())
    fail(
        "patience and keep_best go by validation data, and none is held out; raise "
        "training.validation");
  if (plan.program && plan.recipe.selection.is_used() &&
      plan.recipe.selection.monitor == "accuracy")
    fail(
        "training.monitor is accuracy, and under [loss.program] there are no labels to score; "
        "monitor the loss");
  plan.data.require_model(plan.learner.input_dims(), plan.learner.output_dims());
  check_class_weights(plan);
  if (plan.test) plan.test->require_model(plan.learner.input_dims(), plan.learner.output_dims());
  describe_model(plan.learner, observer);
  return plan;
}

}  // namespace spiketrace::recipe
