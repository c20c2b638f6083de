#include "cli/setup.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/run_folder.h"
#include "data/read_dataset.h"
#include "formats/config.h"
#include "graph/trace.h"
#include "spiketrace/io/nir.h"

namespace spiketrace::cli {
namespace {

/// Recurrent adaptive neurons and a readout, with input weights that make the neurons fire at a
/// useful rate however strong the input is.
formats::Settings default_layers(const data::Sequences& inputs) {
  constexpr double kInputCurrent = 0.25;
  const double strength = std::sqrt(inputs.mean_square());
  const double weight_scale = strength > 0 ? kInputCurrent / strength : 1;
  return {{"model.layers.0.type", {"alif"}},
          {"model.layers.0.size", {inputs.channels < 128 ? "128" : "256"}},
          {"model.layers.0.recurrent", {"true"}},
          {"model.layers.0.tau_spread", {"3"}},
          {"model.layers.0.adaptation", {"0.3"}},
          {"model.layers.0.sharpness", {"2"}},
          {"model.layers.0.weight_scale", {fmt::format("{:.2g}", weight_scale)}},
          {"model.layers.1.type", {"readout"}},
          {"model.layers.1.tau", {"5"}}};
}

void describe_data(const data::Sequences& inputs, const recipe::Recipe& recipe) {
  const auto [shortest, longest] = std::ranges::minmax(inputs.lengths);
  const std::string steps =
      shortest == longest ? std::to_string(longest) : fmt::format("{} to {}", shortest, longest);
  say("{}: {} samples of {} steps{}, {} channels", inputs.file, inputs.size(), steps,
      inputs.binned ? fmt::format(" of {} s", *recipe.binning.dt) : "", inputs.channels);
  std::ranges::for_each(inputs.all_warnings(), warn);
  if (!inputs.binned &&
      ((recipe.binning.steps && longest != recipe.binning.steps && !recipe.encoding.name) ||
       recipe.binning.binary)) {
    say("{}: [binning] applies only to spike times, so this array is used as it is", inputs.file);
  }
}

}  // namespace

Random random_for(Draw draw, const recipe::Recipe& recipe) {
  return Random(recipe.seed).fork(static_cast<std::uint64_t>(draw));
}

recipe::Recipe read_recipe(const formats::Settings& inherited, const Arguments& arguments) {
  formats::Settings settings = inherited;
  if (arguments.config)
    settings = formats::overlay(settings, formats::read_config(*arguments.config));
  if (arguments.overrides.contains("rule.name")) {
    // The config's options for its own rule are checked, and then lapse if the new one lacks them.
    recipe::Recipe::from(settings);
    if (settings["rule.name"].text != arguments.overrides.at("rule.name").text) {
      for (const char* axis : {"factorization", "recursion", "scope", "signal"})
        settings.erase(std::string("rule.") + axis);
    }
    for (auto& [key, setting] : settings) {
      if (key.starts_with("rule.")) setting.where.line = 0;
    }
  }
  recipe::Recipe recipe = recipe::Recipe::from(formats::overlay(settings, arguments.overrides));
  if (arguments.overrides.contains("rule.window") && !recipe.settings.contains("rule.window"))
    fail("{} takes no window; leave --window out", to_string(recipe.compile.rule));
  return recipe;
}

recipe::Recipe with_default_dt(const recipe::Recipe& recipe) {
  return recipe.binning.dt
             ? recipe
             : recipe::Recipe::from(formats::overlay(recipe.settings, {{"binning.dt", {"0.01"}}}));
}

exchange::Checkpoint read_model(const Arguments& arguments, DType nir_dtype, bool takes_reset) {
  const std::filesystem::path path = model_file(*arguments.model);
  if (!is_nir(path)) {
    if (arguments.reset && !takes_reset)
      fail("--reset is for NIR graphs, and {} resets as it was written to; leave it out",
           path.string());
    return exchange::read_checkpoint(path);
  }
  const NirModel model = from_nir(path, {read_recipe({}, arguments).binning.dt, arguments.reset});
  const Learner learner(*model.module, batched_shape("batch", model.inputs), {},
                        {.rule = recipe::Recipe().compile.rule, .dtype = nir_dtype});
  formats::Settings recipe;
  if (model.dt) recipe["binning.dt"].text = fmt::format("{}", *model.dt);
  if (model.inputs.size() == 1) recipe["binning.layout"].text = "pyx";
  return {.snapshot = learner.snapshot(), .recipe = recipe, .file = path.string()};
}

formats::Settings inherited_from(const exchange::Checkpoint& saved, const Learner& learner) {
  return formats::overlay(formats::without(saved.recipe, "model."), recipe::settings_of(learner));
}

Learner restore_with_rule(const exchange::Checkpoint& saved, const Arguments& arguments) {
  Learner learner = saved.restore(arguments.device);
  if (!arguments.overrides.contains("rule.name") && !arguments.overrides.contains("rule.window"))
    return learner;
  return saved.restore(arguments.device,
                       read_recipe(recipe::settings_of(learner), arguments).compile.rule);
}

DatasetOptions data_options(const Arguments& arguments, const recipe::Recipe& recipe) {
  return {.binning = recipe.binning,
          .encoding = recipe.encoding,
          .recording = arguments.recording,
          .inputs = recipe.inputs,
          .classes = recipe.classes};
}

data::Dataset read_data(const DataFiles& files, const Arguments& arguments, recipe::Recipe& recipe,
                        const std::optional<Dims>& inputs) {
  DatasetOptions options = data_options(arguments, recipe);
  options.labels = files.labels;
  if (inputs) options.inputs = inputs;
  data::Dataset data = data::read_dataset(*files.inputs, options, recipe.target_kind());
  describe_data(data.inputs, recipe);
  if (!options.classes.empty() && recipe.classes.empty())
    say("the classes, from 0, are {}", join(options.classes));
  recipe = recipe::Recipe::from(formats::overlay(recipe.settings, recipe::settings_of(options)));
  return data;
}

recipe::Recipe fit_to_data(const recipe::Recipe& recipe, const data::Dataset& data) {
  formats::Settings settings = recipe.settings;
  settings["loss.name"].text = recipe::loss_name(data.targets.kind);
  if (recipe.layers.empty()) settings = formats::overlay(settings, default_layers(data.inputs));
  return recipe::Recipe::from(settings);
}

Learner build_learner(const recipe::Recipe& recipe, const data::Dataset& data,
                      std::int64_t least_inputs, const DeviceOptions& device) {
  const Dims inputs = recipe.inputs.value_or(
      data.inputs.frame.value_or(Dims{std::max(data.inputs.channels, least_inputs)}));
  const auto outputs = [&] { return data.targets.outputs_needed(); };
  const auto model =
      recipe::build_model(recipe.layers, inputs, outputs, random_for(Draw::weights, recipe));
  CompileOptions options = recipe.compile;
  options.device = device;
  return {*model, batched_shape("batch", inputs), recipe::loss_for(*recipe.target_kind()), options};
}

Score score_samples(Learner& learner, const recipe::Recipe& recipe, const data::Dataset& data,
                    const std::optional<data::Samples>& samples) {
  data::Samples all(data.inputs.size());
  std::iota(all.begin(), all.end(), 0);
  data::Batches batches(data, samples.value_or(all), learner.input_dims(), learner.output_dims(),
                        {.size = recipe.batch_size, .last = recipe.last});
  return score(learner, batches);
}

}  // namespace spiketrace::cli
