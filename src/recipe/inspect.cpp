#include "recipe/inspect.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "data/cue_task.h"
#include "data/noise_task.h"
#include "recipe/program_data.h"
#include "recipe/saved_model.h"
#include "recipe/setup.h"
#include "recipe/stopwatch.h"
#include "recipe/unused.h"

namespace spiketrace::recipe {
namespace {

Subject saved_subject(const Request& request, Observer& observer) {
  const SavedModel saved = open_model(request, observer);
  Subject subject{restore(saved, request), saved.recipe};
  if (request.data.inputs) {
    subject.data =
        read_data(request.data, request, subject.recipe, subject.learner.input_dims(), observer);
  }
  return subject;
}

Learner compile_without_data(Recipe recipe, const Request& request, Observer& observer) {
  const data::Dataset task = data::make_cue_task(64, random_for(Draw::task, recipe));
  const auto is_sized = [](const Layer& layer) { return layer.size || !layer.has_size; };
  if (!recipe.inputs || recipe.layers.empty() || !std::ranges::all_of(recipe.layers, is_sized)) {
    observer.note(fmt::format(
        "{} leaves model.inputs or a size to the data; here it is that of the built-in task",
        *request.model));
  }
  fit_to_data(recipe, task);
  return build_learner(recipe, task, 0, request.device);
}

Subject configured_subject(const Request& request, Observer& observer) {
  Sources sources = request.sources;
  sources.read_config(*request.model);
  Recipe recipe = sources.resolve();
  report_unused_reset(request, observer);
  if (!request.data.inputs) return {compile_without_data(recipe, request, observer), recipe};
  recipe.binning.dt = recipe.binning.dt.value_or(kDefaultDt);
  data::Dataset data = read_data(request.data, request, recipe, std::nullopt, observer);
  fit_to_data(recipe, data);
  return {build_learner(recipe, data, 0, request.device), recipe, std::move(data)};
}

/// One batch of random spikes, with targets that suit the model.
data::Dataset random_spikes(const Learner& learner, const Recipe& recipe) {
  const Dims& outputs = learner.output_dims();
  const data::TargetKind usual =
      outputs.size() == 1 && outputs[0] > 1 ? data::TargetKind::labels : data::TargetKind::values;
  return data::make_noise_task(recipe.batch_size, element_count(learner.input_dims()), outputs,
                               recipe.loss.value_or(usual), random_for(Draw::task, recipe));
}

}  // namespace

Subject open_subject(const Request& request, Observer& observer) {
  return is_saved_model(*request.model) ? saved_subject(request, observer)
                                        : configured_subject(request, observer);
}

Evaluation evaluate_model(const Request& request, Observer& observer) {
  const Stopwatch clock;
  auto [learner, recipe, data] = saved_subject(request, observer);
  if (const auto program = learner.program_loss()) require_one_network(*program);
  data->require_model(learner.input_dims(), learner.output_dims());
  choose_loss(learner, recipe, data->targets.kind);
  const Score score = score_samples(learner, recipe, *data);
  return {score, data->inputs.size(), clock.seconds(), learner.total_execution_trace()};
}

std::vector<RuleCheck> check_rules(const Request& request, Observer& observer) {
  auto [learner, recipe, data] = open_subject(request, observer);
  if (recipe.program || learner.program_loss())
    observer.unused("rules are compared on class labels, so the program loss is not used");
  if (!data) {
    observer.note(
        "no data given, so the input is random spikes; the agreement on real data may differ");
    report_unused_reading(request, observer);
    data = random_spikes(learner, recipe);
    recipe.loss = data->targets.kind;
  }
  data->require_model(learner.input_dims(), learner.output_dims());
  choose_loss(learner, recipe, data->targets.kind);
  data::Batches batches(
      *data, data::split_samples(data->inputs.size(), 0, random_for(Draw::split, recipe)).training,
      learner.input_dims(), learner.output_dims(),
      {.size = recipe.batch_size, .shuffle = random_for(Draw::order, recipe), .last = recipe.last});
  batches.start(0);
  std::vector<Rule> rules;
  if (request.sources.overrides_rule()) rules.push_back(learner.options().rule);
  return check_gradients(learner, *batches.next(), rules);
}

}  // namespace spiketrace::recipe
