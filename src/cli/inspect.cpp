#include <algorithm>

#include "cli/console.h"
#include "cli/results.h"
#include "cli/run_folder.h"
#include "cli/setup.h"
#include "data/cue_task.h"
#include "data/noise_task.h"
#include "formats/safetensors.h"

// The subcommands that change nothing.
namespace spiketrace::cli {
namespace {

Learner compile_config(const std::filesystem::path& path, Arguments arguments) {
  arguments.config = path.string();
  const recipe::Recipe recipe = read_recipe({}, arguments);
  const data::Dataset task = data::make_cue_task(64, random_for(Draw::task, recipe));
  const auto is_sized = [](const recipe::Layer& layer) { return layer.size || !layer.has_size; };
  if (!recipe.inputs || recipe.layers.empty() || !std::ranges::all_of(recipe.layers, is_sized)) {
    say("{} leaves model.inputs or a size to the data; here it is that of the built-in task",
        path.string());
  }
  recipe::Recipe complete = fit_to_data(recipe, task);
  if (recipe.loss) complete.loss = recipe.loss;
  return build_learner(complete, task, 0, arguments.device);
}

bool is_saved_model(const std::filesystem::path& path) {
  return path.extension() == ".safetensors" || is_nir(path) ||
         formats::is_safetensors(formats::InputFile(path));
}

struct Subject {
  Learner learner;
  recipe::Recipe recipe;
  std::optional<data::Dataset> data;
};

Subject saved_subject(const Arguments& arguments) {
  const exchange::Checkpoint saved = read_model(arguments);
  Subject subject{restore_with_rule(saved, arguments),
                  read_recipe(formats::without(saved.recipe, "model."), arguments)};
  if (arguments.data.inputs)
    subject.data =
        read_data(arguments.data, arguments, subject.recipe, subject.learner.input_dims());
  return subject;
}

Subject configured_subject(const std::filesystem::path& path, Arguments arguments) {
  arguments.config = path.string();
  recipe::Recipe recipe = read_recipe({}, arguments);
  if (!arguments.data.inputs) return {compile_config(path, arguments), recipe};
  recipe = with_default_dt(recipe);
  data::Dataset data = read_data(arguments.data, arguments, recipe, std::nullopt);
  recipe = fit_to_data(recipe, data);
  return {build_learner(recipe, data, 0, arguments.device), recipe, std::move(data)};
}

}  // namespace

void check(const Arguments& arguments) {
  const std::filesystem::path path = model_file(*arguments.model);
  auto [learner, recipe, data] =
      is_saved_model(path) ? saved_subject(arguments) : configured_subject(path, arguments);
  const bool is_made_up = !data;
  if (is_made_up) {
    say("no data given, so the input is random spikes; the agreement on real data may differ");
    const data::TargetKind usual = learner.output_dims().size() == 1 && learner.output_dims()[0] > 1
                                       ? data::TargetKind::labels
                                       : data::TargetKind::values;
    data = data::make_noise_task(recipe.batch_size, element_count(learner.input_dims()),
                                 learner.output_dims(), recipe.target_kind().value_or(usual),
                                 random_for(Draw::task, recipe));
  }
  data->require_model(learner.input_dims(), learner.output_dims());
  if (is_made_up || recipe.loss || !learner.has_loss())
    learner.set_loss(recipe::loss_for(data->targets.kind));
  data::Batches batches(
      *data, data::split_samples(data->inputs.size(), 0, random_for(Draw::split, recipe)).training,
      learner.input_dims(), learner.output_dims(),
      {.size = recipe.batch_size, .shuffle = random_for(Draw::order, recipe), .last = recipe.last});
  batches.start(0);
  const bool has_rule =
      arguments.overrides.contains("rule.name") || arguments.overrides.contains("rule.window");
  print_checks(
      check_gradients(learner, *batches.next(),
                      has_rule ? std::vector{learner.options().rule} : std::vector<Rule>{}),
      arguments.json);
}

void eval(const Arguments& arguments) {
  const Stopwatch clock;
  auto [learner, recipe, found] = saved_subject(arguments);
  const data::Dataset& data = *found;
  data.require_model(learner.input_dims(), learner.output_dims());
  if (recipe.loss || !learner.has_loss()) learner.set_loss(recipe::loss_for(data.targets.kind));
  const Score result = score_samples(learner, recipe, data);
  print_evaluation(result, data.inputs.size(), clock.seconds(),
                   arguments.stats ? std::optional(learner.total_execution_trace()) : std::nullopt,
                   arguments.json);
}

void report(const Arguments& arguments) {
  const std::filesystem::path path = model_file(*arguments.model);
  const Learner learner = is_saved_model(path) ? restore_with_rule(read_model(arguments), arguments)
                                               : compile_config(path, arguments);
  print_report(learner, arguments.level, arguments.json);
}

void devices(const Arguments& arguments) { print_devices(list_devices(), arguments.json); }

}  // namespace spiketrace::cli
