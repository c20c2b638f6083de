#include "recipe/setup.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "base/text.h"
#include "data/read_dataset.h"
#include "data/unused_options.h"
#include "graph/trace.h"

namespace spiketrace::recipe {
namespace {

/// Recurrent adaptive neurons and a readout, with input weights that make the neurons fire at a
/// useful rate however strong the input is.
std::vector<Layer> default_layers(const data::Sequences& inputs) {
  constexpr double kInputCurrent = 0.25;
  const double strength = std::sqrt(inputs.mean_square());
  const double weight_scale = strength > 0 ? kInputCurrent / strength : 1;
  SettingsReader reader({{"model.layers.0.type", {"alif"}},
                         {"model.layers.0.size", {inputs.channels < 128 ? "128" : "256"}},
                         {"model.layers.0.recurrent", {"true"}},
                         {"model.layers.0.tau_spread", {"3"}},
                         {"model.layers.0.adaptation", {"0.3"}},
                         {"model.layers.0.sharpness", {"2"}},
                         {"model.layers.0.weight_scale", {fmt::format("{:.2g}", weight_scale)}},
                         {"model.layers.1.type", {"readout"}},
                         {"model.layers.1.tau", {"5"}}});
  return read_layers(reader);
}

}  // namespace

void describe_data(const data::Sequences& inputs, const Sources& sources, const Recipe& recipe,
                   Observer& observer) {
  const auto [shortest, longest] = std::ranges::minmax(inputs.lengths());
  const std::string steps =
      shortest == longest ? std::to_string(longest) : fmt::format("{} to {}", shortest, longest);
  observer.note(fmt::format("{}: {} samples of {} steps{}, {} channels", inputs.file, inputs.size(),
                            steps, inputs.binned ? fmt::format(" of {} s", *recipe.binning.dt) : "",
                            inputs.channels));
  for (const std::string& note : inputs.notes) observer.note(note);
  for (const std::string& warning : inputs.all_warnings()) observer.warn(warning);
  // In the second case the reader has said so.
  if (inputs.binned || data::is_for_events(recipe.binning)) return;
  const bool has_other_length =
      recipe.binning.steps && longest != recipe.binning.steps && !recipe.encoding.name;
  // A NIR graph brings a layout of its own, so only the user's counts.
  const bool has_layout = recipe.binning.layout && sources.sets("binning.layout");
  if (has_other_length || has_layout) {
    observer.unused(inputs.file +
                    ": [binning] applies only to spike times, so this array is used as it is");
  }
}

Random random_for(Draw draw, const Recipe& recipe) {
  return Random(recipe.seed).fork(static_cast<std::uint64_t>(draw));
}

DatasetOptions data_options(const Request& request, const Recipe& recipe) {
  RecordingOptions recording = request.recording;
  recording.cochlea = recipe.cochlea;
  return {.binning = recipe.binning,
          .encoding = recipe.encoding,
          .recording = recording,
          .inputs = recipe.inputs,
          .classes = recipe.classes,
          .input_names = recipe.input_names};
}

data::Share reading_share(const Request& request) {
  data::Share share = request.share;
  if (request.device.name == "cpu" && request.device.threads)
    share.threads = std::min(share.threads, *request.device.threads);
  return share;
}

void keep_findings(Recipe& recipe, const DatasetOptions& options) {
  recipe.binning = options.binning;
  recipe.encoding = options.encoding;
  recipe.classes = options.classes;
  recipe.input_names = options.input_names;
}

data::Dataset read_data(const DataFiles& files, const Request& request, Recipe& recipe,
                        const std::optional<Dims>& inputs, Observer& observer) {
  DatasetOptions options = data_options(request, recipe);
  options.labels = files.labels;
  if (inputs) options.inputs = inputs;
  data::Dataset data =
      data::read_dataset(*files.inputs, options, recipe.loss, reading_share(request));
  describe_data(data.inputs, request.sources, recipe, observer);
  if (!options.classes.empty() && recipe.classes.empty())
    observer.note("the classes, from 0, are " + join(options.classes));
  keep_findings(recipe, options);
  return data;
}

void fit_to_data(Recipe& recipe, const data::Dataset& data) {
  if (!recipe.loss) recipe.loss = data.targets.kind;
  if (recipe.layers.empty()) recipe.layers = default_layers(data.inputs);
}

Learner build_learner(const Recipe& recipe, const data::Dataset& data, std::int64_t least_inputs,
                      const DeviceOptions& device) {
  const Dims inputs = recipe.inputs.value_or(
      data.inputs.frame.value_or(Dims{std::max(data.inputs.channels, least_inputs)}));
  const auto outputs = [&] { return data.targets.outputs_needed(); };
  const auto model = build_model(recipe.layers, inputs, outputs, random_for(Draw::weights, recipe));
  CompileOptions options = recipe.compile;
  options.device = device;
  return {*model, batched_shape("batch", inputs), loss_for(*recipe.loss), options};
}

void choose_loss(Learner& learner, const Recipe& recipe, data::TargetKind kind) {
  if (recipe.loss || !learner.has_loss() || learner.program_loss())
    learner.set_loss(loss_for(kind));
}

data::Batches scoring_batches(const Learner& learner, const Recipe& recipe,
                              const data::Dataset& data, data::Samples samples) {
  return {data,
          std::move(samples),
          learner.input_dims(),
          learner.output_dims(),
          {.size = recipe.batch_size, .last = recipe.last}};
}

Score score_samples(Learner& learner, const Recipe& recipe, const data::Dataset& data,
                    const std::function<void()>& poll) {
  data::Samples all(data.units());
  std::iota(all.begin(), all.end(), 0);
  data::Batches batches = scoring_batches(learner, recipe, data, std::move(all));
  return score(learner, batches, poll);
}

}  // namespace spiketrace::recipe
