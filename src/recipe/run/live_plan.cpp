#include "recipe/run/live_plan.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <optional>
#include <set>
#include <utility>

#include "base/fail.h"
#include "base/text.h"
#include "compiler/driver.h"
#include "compiler/learning_rule.h"
#include "data/tables/class_names.h"
#include "learn/loss_probe.h"
#include "recipe/program_data.h"
#include "recipe/run/resume.h"
#include "recipe/run/run_folder.h"
#include "recipe/saved_model.h"
#include "recipe/setup.h"
#include "recipe/unused.h"

namespace spiketrace::recipe {
namespace {

/// One sample's gradient at one step is too noisy to follow.
constexpr std::int64_t kStepsBetweenUpdates = 16;

/// The stream to resume, or else the model to train further, if there is either.
std::optional<SavedModel> find_saved(const Request& request,
                                     const std::optional<std::filesystem::path>& latest,
                                     Observer& observer) {
  if (latest) {
    const exchange::Checkpoint saved = exchange::read_checkpoint(*latest);
    return SavedModel{saved, stream_recipe(saved, request.sources)};
  }
  if (request.resume)
    observer.note(request.folder + " holds no checkpoint yet, so the stream starts anew");
  if (!request.model) return std::nullopt;
  SavedModel initial = open_model(request, observer, {.trains = true});
  leave_model_out(initial, request, observer);
  return initial;
}

void adapt_to_stream(Recipe& recipe, const Sources& sources, bool resumes) {
  if (!LearningRule(recipe.compile.rule).is_online())
    fail("{} needs whole sequences, and a stream has no end; choose an online rule with --rule",
         recipe.compile.rule.name);
  for (const auto& [key, is_used] :
       {std::pair{"training.keep_best", recipe.selection.keep_best},
        {"training.patience", recipe.selection.patience.has_value()},
        {"augmentation.blend", recipe.augmentation.blend > 0},
        {"loss.class_weights", recipe.balances_classes || !recipe.class_weights.empty()}}) {
    if (is_used && sources.sets(key))
      fail("{} is for data in files, and not for a stream; leave it out", key);
  }
  recipe.binning.dt = recipe.binning.dt.value_or(kDefaultDt);
  if (!resumes && !recipe.optimizer.update_every && !sources.sets("optimizer.update_every"))
    recipe.optimizer.update_every =
        std::max(kStepsBetweenUpdates, recipe.compile.rule.window.value_or(1));
}

void report_unused_on_stream(const Request& request, const Recipe& recipe, Observer& observer) {
  const Sources& sources = request.sources;
  report_unused(sources,
                {"augmentation.", "loss.last", "training.epochs", "training.batch_size",
                 "training.bucket", "training.validation"},
                "a stream has no samples, batches or epochs", observer);
  if (recipe.schedule.name != "constant" || recipe.schedule.warmup > 0)
    report_unused(sources, {"schedule."}, "a stream's learning rate is constant", observer);
  if (recipe.binning.steps && sources.sets("binning.steps")) {
    observer.warn(
        fmt::format("{} does not end a stream; it is only saved with the model",
                    sources.overrides.contains("binning.steps") ? "--steps" : "binning.steps"));
  }
  if (!request.model) report_unused_reset(request, observer);
}

/// The step of a saved model that has a loss of its own, unless the recipe names another.
std::optional<Step> step_with_own_loss(const std::optional<SavedModel>& saved) {
  if (!saved || saved->recipe.loss) return std::nullopt;
  Step step = saved->checkpoint.step();
  if (!step.loss) return std::nullopt;
  return step;
}

/// The shape of the values that a saved model's own loss takes, if it takes values.
std::optional<Dims> value_dims_of(const StepLoss& loss, const SavedModel& saved,
                                  const LiveOptions& options) {
  if (loss.classes > 0) return std::nullopt;
  if (!options.classes.empty())
    fail(
        "the loss of {} takes values, and no class labels; leave --classes out, or set name under "
        "[loss] in a config",
        saved.checkpoint.file);
  return loss.target_dims;
}

const Layer* last_sized_layer(const Recipe& recipe) {
  const auto last =
      std::ranges::find_if(recipe.layers.rbegin(), recipe.layers.rend(), &Layer::has_size);
  return last == recipe.layers.rend() ? nullptr : &*last;
}

/// For a new model. Several targets say by themselves that they are values.
TargetColumns columns_for(const Recipe& recipe, bool has_classes) {
  if (recipe.loss != data::TargetKind::values) return {1, !recipe.loss && !has_classes};
  const Layer* const last = last_sized_layer(recipe);
  return {static_cast<std::size_t>(last == nullptr ? 1 : last->size.value_or(1)), true};
}

TargetColumns columns_for(const std::optional<Dims>& value_dims) {
  if (!value_dims) return {};
  return {static_cast<std::size_t>(element_count(*value_dims)), true};
}

void require_targets(const std::optional<Dims>& value_dims, const LiveSource& source) {
  if (!value_dims || std::cmp_equal(element_count(*value_dims), source.target_count())) return;
  fail(
      "the loss takes {} target values at each step, and standard input has {}; give a column for "
      "each, called target1, target2 and so on",
      element_count(*value_dims), source.target_count());
}

bool takes(const std::optional<StepLoss>& loss, const std::optional<Dims>& value_dims) {
  return loss && loss->target_dims == value_dims.value_or(Dims{});
}

/// How many classes there are, or 0 if nothing says. `given` is their number or their names.
std::int64_t settle_classes(Recipe& recipe, const std::vector<std::string>& given) {
  const std::optional<std::int64_t> count =
      given.size() == 1 ? formats::parse_integer(given[0]) : std::nullopt;
  if (count && (*count < 2 || *count > data::kMaxChannels))
    fail("--classes is {}; give from 2 to {}", *count, data::kMaxChannels);
  if (count) return *count;
  if (recipe.classes.empty())
    std::ranges::transform(given, std::back_inserter(recipe.classes), data::class_name);
  bool agrees = given.empty() || given.size() == recipe.classes.size();
  std::set<std::string> seen;
  for (std::size_t k = 0; k < given.size(); ++k) {
    if (given[k].empty())
      fail("--classes has a blank name, and a blank label is none; name each class");
    if (!seen.insert(given[k]).second)
      fail("--classes has '{}' twice; name each class once", given[k]);
    agrees = agrees &&
             (recipe.classes[k] == given[k] || data::find_class(recipe.classes, given[k]) == k);
  }
  if (!agrees) fail("the model's classes are {}; leave --classes out", join(recipe.classes));
  return std::ssize(recipe.classes);
}

/// Names of classes always serve, to read the labels by. Their number only sizes a new model.
void report_unused_classes(std::int64_t classes, const Recipe& recipe, const Learner& learner,
                           Observer& observer) {
  if (classes == 0 || !recipe.classes.empty()) return;
  const std::int64_t outputs = element_count(learner.output_dims());
  if (recipe.loss == data::TargetKind::values) {
    observer.unused("the targets are values, so --classes is not used");
  } else if (classes != outputs) {
    observer.unused(
        fmt::format("the model has {} outputs, so --classes {} is not used", outputs, classes));
  }
}

/// Something to size a new model by, since a stream cannot be looked at beforehand.
data::Dataset outline_of(const LiveSource& source, const Recipe& recipe, std::int64_t classes) {
  const Layer* const last = last_sized_layer(recipe);
  const data::TargetKind kind = recipe.loss.value_or(data::TargetKind::labels);
  if (kind == data::TargetKind::labels && classes == 0 && (last == nullptr || !last->size))
    fail(
        "a stream does not say how many classes it has; give their number or their names with "
        "--classes");
  const bool has_values = kind == data::TargetKind::values;
  const std::int64_t samples = has_values ? 1 : std::max<std::int64_t>(classes, 1);
  std::vector<double> numbers(has_values ? source.target_count() : samples);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Dims dims = has_values ? Dims{1, std::ssize(numbers)} : Dims{samples};
  data::Sequences inputs({.channels = element_count(source.dims()), .frame = source.dims()});
  inputs.add({.steps = 1});
  return {std::move(inputs),
          data::Targets::from("--classes", Tensor::from(dims, numbers), samples, 1, kind)};
}

}  // namespace

LivePlan plan_stream(Request request, const LiveOptions& options, Observer& observer) {
  // Any longer window would run each step twice.
  request.sources.default_window = 1;
  const std::optional<std::filesystem::path> latest =
      request.resume ? RunFolder::latest(request.folder) : std::nullopt;
  const bool resumes = latest.has_value();
  const std::optional<SavedModel> saved = find_saved(request, latest, observer);
  Recipe recipe = saved ? saved->recipe : request.sources.resolve();
  const Snapshot* const model = saved ? &saved->checkpoint.snapshot : nullptr;
  if (choose_program(request.sources, model, recipe, observer))
    fail(
        "a live stream learns at every step, and a program loss judges whole groups; train on "
        "files, or set loss.program.file to \"none\"");
  adapt_to_stream(recipe, request.sources, resumes);
  report_unused_on_stream(request, recipe, observer);

  std::optional<Learner> learner;
  std::optional<Dims> value_dims;
  LivePosition position;
  if (resumes) {
    require_same_stream(saved->checkpoint, recipe);
    position = LivePosition::from(saved->checkpoint);
    learner = position.rewound(saved->checkpoint).restore(request.device);
    position.before_open.clear();
  } else if (saved) {
    learner = saved->checkpoint.restore(request.device, recipe.compile.rule);
  }
  const std::optional<Step> own = step_with_own_loss(saved);
  if (own) value_dims = value_dims_of(*own->loss, *saved, options);
  const std::int64_t classes = settle_classes(recipe, options.classes);
  DatasetOptions reading = data_options(request, recipe);
  if (learner) reading.inputs = learner->input_dims();
  if (learner && recipe.loss == data::TargetKind::values) value_dims = learner->output_dims();
  const TargetColumns columns =
      learner ? columns_for(value_dims) : columns_for(recipe, classes > 0);
  auto source = std::make_unique<LiveSource>(reading, columns, options.read, observer);
  keep_findings(recipe, reading);
  if (!learner) {
    if (source->target_count() > 1) recipe.loss = data::TargetKind::values;
    const data::Dataset outline = outline_of(*source, recipe, classes);
    fit_to_data(recipe, outline);
    learner = build_learner(recipe, outline, 0, request.device);
    if (learner->graph()->step.reads_completion())
      fail(
          "final_sharpness is reached at the end of training, and a stream has none; leave it out");
  }

  if (recipe.loss == data::TargetKind::values) value_dims = learner->output_dims();
  require_targets(value_dims, *source);
  report_unused_classes(classes, recipe, *learner, observer);
  source->require_dims(learner->input_dims());
  if (!resumes) {
    learner->reset();
    learner->reseed(random_for(Draw::noise, recipe).bits());
  }
  // Setting the loss anew would use up the steps that wait for their update.
  if (!resumes || !takes(saved->checkpoint.step().loss, value_dims))
    choose_loss(*learner, recipe, recipe.loss.value_or(data::TargetKind::labels));
  learner->set_optimizer(recipe.optimizer);
  const bool predicts_class = !value_dims && (!own || largest_output_is_prediction(*own));
  return {std::move(recipe),
          std::move(*learner),
          std::move(source),
          value_dims,
          predicts_class,
          std::move(position),
          resumes};
}

}  // namespace spiketrace::recipe
