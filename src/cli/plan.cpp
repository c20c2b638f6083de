#include "cli/plan.h"

#include <utility>

#include "base/fail.h"
#include "cli/console.h"
#include "cli/resume.h"
#include "cli/run_folder.h"
#include "cli/setup.h"
#include "compiler/learning_rule.h"
#include "data/cue_task.h"
#include "data/fingerprint.h"

namespace spiketrace::cli {
namespace {

constexpr std::int64_t kTaskSamples = 1024;
constexpr std::int64_t kTaskTestSamples = 256;

struct Data {
  data::Dataset training;
  std::optional<data::Dataset> test;
};

recipe::Recipe with_setting(const recipe::Recipe& recipe, const std::string& key,
                            std::string text) {
  return recipe::Recipe::from(formats::overlay(recipe.settings, {{key, {std::move(text)}}}));
}

/// `inputs` is what a saved model takes. A new one gets a dt if the data turns out to need one.
Data read_training_data(const Arguments& arguments, recipe::Recipe& recipe,
                        const std::optional<Dims>& inputs) {
  if (!arguments.data.inputs) {
    say("no data given, so the task is delayed cue recall: name which of 4 cues came 50 steps ago");
    if (recipe.target_kind() == data::TargetKind::values) {
      fail("the built-in task has class labels; use the loss cross_entropy, or give data");
    }
    return {data::make_cue_task(kTaskSamples, random_for(Draw::task, recipe)),
            data::make_cue_task(kTaskTestSamples, random_for(Draw::task_test, recipe))};
  }
  const bool had_dt = recipe.binning.dt.has_value();
  if (!inputs) recipe = with_default_dt(recipe);
  Data data{read_data(arguments.data, arguments, recipe, inputs)};
  if (!had_dt && !data.training.inputs.binned)
    recipe = with_setting(recipe, "binning.dt", formats::kNone);
  if (arguments.test.inputs) {
    recipe::Recipe alike =
        with_setting(recipe, "loss.name", recipe::loss_name(data.training.targets.kind));
    data.test = read_data(arguments.test, arguments, alike, inputs);
    if (alike.classes != recipe.classes)
      fail("{} has classes with names, and {} has numbers; name them alike", *arguments.test.inputs,
           *arguments.data.inputs);
  }
  return data;
}

std::optional<exchange::Checkpoint> find_run(const Arguments& arguments) {
  if (!arguments.resume) return std::nullopt;
  if (const auto path = RunFolder::latest(arguments.run_folder()))
    return exchange::read_checkpoint(*path);
  say("{} holds no checkpoint yet, so the run starts from the beginning", arguments.run_folder());
  return std::nullopt;
}

Plan assemble(recipe::Recipe recipe, Data data, Learner learner, std::string initial_model = "") {
  learner.reseed(random_for(Draw::noise, recipe).bits());
  exchange::RunIdentity identity{.inputs = data::fingerprint(data.training.inputs),
                                 .targets = data::fingerprint(data.training.targets),
                                 .initial_model = std::move(initial_model)};
  return {std::move(recipe),
          std::move(data.training),
          std::move(data.test),
          std::move(learner),
          {.identity = std::move(identity)}};
}

Plan plan_new_model(const Arguments& arguments, const formats::Settings& inherited) {
  // The built-in task's schedule ignores the number of epochs, so that --resume can add some.
  const formats::Settings task_defaults{{"schedule.name", {"exponential"}},
                                        {"schedule.period", {"2"}}};
  const formats::Settings defaults = arguments.data.inputs ? formats::Settings() : task_defaults;
  recipe::Recipe recipe = read_recipe(formats::overlay(defaults, inherited), arguments);
  Data data = read_training_data(arguments, recipe, std::nullopt);
  recipe = fit_to_data(recipe, data.training);
  // A recording's highest channels may happen to fire only in the test set.
  const bool open_ended = data.test && data.training.inputs.binned;
  Learner learner = build_learner(recipe, data.training,
                                  open_ended ? data.test->inputs.channels : 0, arguments.device);
  return assemble(std::move(recipe), std::move(data), std::move(learner));
}

Plan plan_saved_model(const Arguments& arguments, const exchange::Checkpoint& saved,
                      const formats::Settings& inherited) {
  const Learner as_saved = saved.restore(arguments.device);
  const formats::Settings own = inherited_from(saved, as_saved);
  recipe::Recipe recipe = read_recipe(formats::overlay(own, inherited), arguments);
  if (arguments.config && !recipe.layers.empty()) {
    say("the model is that of {}, so [model] in {} is not used", saved.file, *arguments.config);
  }
  recipe = recipe::Recipe::from(formats::without(recipe.settings, "model."));
  Data data = read_training_data(arguments, recipe, as_saved.input_dims());

  Learner learner = saved.restore(arguments.device, recipe.compile.rule);
  learner.reset();
  if (recipe.loss || !learner.has_loss()) {
    recipe = with_setting(recipe, "loss.name", recipe::loss_name(data.training.targets.kind));
    learner.set_loss(recipe::loss_for(data.training.targets.kind));
  }
  return assemble(std::move(recipe), std::move(data), std::move(learner),
                  data::fingerprint(as_saved.parameters()));
}

/// The run as the arguments describe it. Without a config, they describe it as `run` stored it.
Plan plan_from_start(const Arguments& arguments, const std::optional<exchange::Checkpoint>& run) {
  const formats::Settings inherited = run && !arguments.config ? run->recipe : formats::Settings();
  if (arguments.model) {
    return plan_saved_model(arguments, read_model(arguments), inherited);
  }
  if (!run || run->run->identity.initial_model.empty()) return plan_new_model(arguments, inherited);
  // The model that it began with is no longer needed.
  Plan plan = plan_saved_model(arguments, *run, inherited);
  plan.state.identity.initial_model = run->run->identity.initial_model;
  return plan;
}

}  // namespace

Plan plan_training(const Arguments& arguments) {
  const std::optional<exchange::Checkpoint> run = find_run(arguments);
  if (run && !run->run) {
    fail("{} was not written by `spiketrace train`, so there is no run to resume; use --init",
         run->file);
  }
  Plan plan = plan_from_start(arguments, run);
  if (run) {
    require_same_run(*run, plan);
    plan.learner = run->restore(arguments.device);
    plan.state = *run->run;
    plan.resumed = true;
  }
  if (LearningRule(plan.learner.options().rule).follows_modulator() &&
      !(arguments.model && !plan.recipe.loss)) {
    fail(
        "{} learns from a modulator, which a recipe cannot express; write one in Python or C++, "
        "and pass the saved model to --init",
        to_string(plan.learner.options().rule));
  }
  plan.learner.set_optimizer(plan.recipe.optimizer);
  plan.data.require_model(plan.learner.input_dims(), plan.learner.output_dims());
  if (plan.test) plan.test->require_model(plan.learner.input_dims(), plan.learner.output_dims());
  return plan;
}

}  // namespace spiketrace::cli
