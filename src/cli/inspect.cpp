#include <algorithm>

#include "cli/console.h"
#include "cli/results.h"
#include "cli/run_folder.h"
#include "cli/setup.h"
#include "io/cue_task.h"
#include "io/safetensors.h"

// The subcommands that change nothing.
namespace spiketrace::cli {
namespace {

Learner compile_saved(const std::filesystem::path& path, const Arguments& arguments) {
  const io::Checkpoint saved = io::read_checkpoint(path);
  Learner learner = saved.restore(arguments.device);
  if (arguments.overrides.empty()) return learner;
  const io::Recipe recipe = read_recipe(io::settings_of(learner), arguments);
  return saved.restore(arguments.device, recipe.compile.rule);
}

Learner compile_config(const std::filesystem::path& path, Arguments arguments) {
  arguments.config = path.string();
  const io::Recipe recipe = read_recipe({}, arguments);
  const io::Dataset task = io::make_cue_task(64, random_for(Draw::task, recipe));
  const auto is_sized = [](const io::Layer& layer) { return layer.size || !layer.has_weights; };
  if (!recipe.inputs || recipe.layers.empty() || !std::ranges::all_of(recipe.layers, is_sized)) {
    say("{} leaves model.inputs or a size to the data; here it is that of the built-in task",
        path.string());
  }
  io::Recipe complete = fit_to_data(recipe, task);
  if (recipe.loss) complete.loss = recipe.loss;
  return build_learner(complete, task, 0, arguments.device);
}

}  // namespace

void eval(const Arguments& arguments) {
  const Stopwatch clock;
  const io::Checkpoint saved = io::read_checkpoint(model_file(*arguments.model));
  Learner learner = saved.restore(arguments.device);
  const io::Recipe recipe = read_recipe(io::without(saved.recipe, "model."), arguments);
  const io::Dataset data = read_data(arguments.data, recipe, recipe.target_kind());
  data.require_model(learner.input_dims(), learner.output_dims());
  if (recipe.loss || !learner.has_loss()) learner.set_loss(io::loss_for(data.targets.kind));
  const Score result = score_samples(learner, recipe, data);
  print_evaluation(result, data.inputs.size(), clock.seconds(), arguments.json);
}

void report(const Arguments& arguments) {
  const std::filesystem::path path = model_file(*arguments.model);
  const bool saved = path.extension() == ".safetensors" || io::is_safetensors(io::InputFile(path));
  const Learner learner = saved ? compile_saved(path, arguments) : compile_config(path, arguments);
  print_report(learner, arguments.level, arguments.json);
}

void devices(const Arguments& arguments) { print_devices(list_devices(), arguments.json); }

}  // namespace spiketrace::cli
