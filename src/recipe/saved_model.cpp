#include "recipe/saved_model.h"

#include <utility>

#include "base/fail.h"
#include "formats/hdf5_file.h"
#include "formats/safetensors.h"
#include "graph/trace.h"
#include "learn/snapshots.h"
#include "recipe/program_data.h"
#include "recipe/run/run_folder.h"
#include "spiketrace/io/nir.h"
#include "sum_product/circuit.h"

namespace spiketrace::recipe {
namespace {

/// Here the recipe comes first, since the graph's neurons depend on its dt.
SavedModel open_nir(const std::filesystem::path& path, const Request& request, Observer& observer,
                    const OpenOptions& options) {
  Recipe recipe = request.sources.resolve(options.resumed);
  const NirModel model = from_nir(path, {recipe.binning.dt, request.reset});
  for (const std::string& warning : model.warnings) observer.warn(warning);
  const auto is_open = [&](const char* key) {
    return !request.sources.sets(key) && !options.resumed.contains(key);
  };
  if (is_open("binning.dt")) recipe.binning.dt = model.dt;
  if (is_open("binning.layout") && model.inputs.size() == 1) recipe.binning.layout = "pyx";
  Snapshot snapshot =
      untrained_snapshot(*model.module, batched_shape("batch", model.inputs),
                         {.rule = Recipe().compile.rule, .dtype = options.nir_dtype});
  return {{.snapshot = std::move(snapshot), .file = path.string()}, std::move(recipe)};
}

SavedModel open_checkpoint(const std::filesystem::path& path, const Request& request,
                           const OpenOptions& options) {
  if (request.reset && !options.takes_reset) {
    fail("--reset is for NIR graphs, and {} resets as it was written to; leave it out",
         path.string());
  }
  exchange::Checkpoint saved = exchange::read_checkpoint(path);
  const formats::Settings inherited = options.trains || request.sources.overrides_rule()
                                          ? inherited_from(saved)
                                          : formats::without(saved.recipe, "model.");
  Recipe recipe = request.sources.resolve(formats::overlay(inherited, options.resumed));
  if (const auto circuit = sum_product::load(saved.snapshot))
    recipe.classes = classes_of(ProgramLoss(circuit));
  return {std::move(saved), std::move(recipe)};
}

/// Has the model train as training.int8 says.
void follow_int8(SavedModel& saved) {
  if (saved.recipe.compile.int8 == saved.checkpoint.is_int8()) return;
  if (!saved.recipe.compile.int8) {
    fail("training.int8 is false, and the rounding is part of the model in {}; leave it out",
         saved.checkpoint.file);
  }
  saved.checkpoint.convert_to_int8();
}

/// Its channels would stand for other frequencies.
void warn_of_other_cochlea(const SavedModel& saved, Observer& observer) {
  if (!saved.recipe.cochlea || saved.checkpoint.recipe.empty()) return;
  const Cochlea before = Recipe::from(saved.checkpoint.recipe).cochlea.value_or(Cochlea{});
  if (before == *saved.recipe.cochlea) return;
  observer.warn(fmt::format(
      "{} has a cochlea of {} bands from {:g} to {:g} Hz, and [cochlea] gives its inputs another "
      "meaning; leave that table out to hear sounds as it was trained to",
      saved.checkpoint.file, before.bands, before.low, before.high));
}

}  // namespace

SavedModel open_model(const Request& request, Observer& observer, const OpenOptions& options) {
  const std::filesystem::path path = model_file(*request.model);
  SavedModel saved = is_nir(path) ? open_nir(path, request, observer, options)
                                  : open_checkpoint(path, request, options);
  if (options.trains) follow_int8(saved);
  warn_of_other_cochlea(saved, observer);
  return saved;
}

formats::Settings inherited_from(const exchange::Checkpoint& saved) {
  formats::Settings settings =
      formats::overlay(formats::without(saved.recipe, "model."), settings_of(saved.rule()));
  if (saved.is_int8()) settings["training.int8"] = {"true", {saved.file, 0}};
  const std::optional<Optimizer> optimizer = saved.optimizer();
  if (!optimizer) return settings;
  return formats::overlay(formats::without(settings, "optimizer."), settings_of(*optimizer));
}

void leave_model_out(SavedModel& saved, const Request& request, Observer& observer) {
  const auto report = [&](const formats::Settings& given, const std::string& source) {
    if (formats::without(given, "model.").size() == given.size()) return;
    observer.unused(fmt::format("the model is that of {}, so [model] in {} is not used",
                                saved.checkpoint.file, source));
  };
  report(request.sources.config, request.sources.config_file.value_or("the config"));
  report(request.sources.overrides, "the overrides");
  saved.recipe.drop_model();
}

Learner restore(const SavedModel& saved, const Request& request) {
  if (!request.sources.overrides_rule()) return saved.checkpoint.restore(request.device);
  return saved.checkpoint.restore(request.device, saved.recipe.compile.rule);
}

bool is_nir(const std::filesystem::path& path) {
  const std::filesystem::path file = model_file(path);
  return file.extension() == ".nir" || formats::is_hdf5(formats::InputFile(file));
}

bool is_saved_model(const std::filesystem::path& path) {
  const std::filesystem::path file = model_file(path);
  return file.extension() == ".safetensors" || is_nir(file) ||
         formats::is_safetensors(formats::InputFile(file));
}

}  // namespace spiketrace::recipe
