#include "recipe/run/resume.h"

#include "base/fail.h"
#include "base/text.h"
#include "recipe/saved_model.h"
#include "sum_product/circuit.h"

namespace spiketrace::recipe {
namespace {

constexpr std::size_t kMostChangesNamed = 5;

/// Whether the steps taken under `before` are also the first steps of a run of `now`'s length.
bool only_lasts_longer(const Recipe& before, const Recipe& now) {
  const bool spans_the_run = now.schedule.name == "one_cycle" || now.schedule.name == "piecewise";
  return now.epochs > before.epochs && !spans_the_run &&
         before.schedule.scale(1, before.epochs, 0) == before.schedule.scale(1, now.epochs, 0);
}

/// Such as "rule.name was d_rtrl and is now pp_prop".
std::vector<std::string> changed_settings(const Recipe& before, const Recipe& now) {
  const formats::Settings was = before.to_settings();
  const formats::Settings is = now.to_settings();
  const auto text_in = [](const formats::Settings& settings, const std::string& key) {
    return settings.contains(key) ? settings.at(key).text : "not set";
  };
  std::vector<std::string> found;
  for (const auto& [key, setting] : formats::overlay(was, is)) {
    if (text_in(was, key) == text_in(is, key)) continue;
    if (key == "training.tensorboard" ||
        (key == "loss.program.file" && before.program && now.program))
      continue;
    if (key == "training.epochs" && only_lasts_longer(before, now)) continue;
    found.push_back(
        fmt::format("{} was {} and is now {}", key, text_in(was, key), text_in(is, key)));
  }
  if (found.size() > kMostChangesNamed) {
    const std::size_t more = found.size() - kMostChangesNamed;
    found.resize(kMostChangesNamed);
    found.push_back(fmt::format("and {} more", more));
  }
  return found;
}

bool has_loss(const Learner& learner, const ProgramLoss& loss) {
  const std::optional<ProgramLoss> own = learner.program_loss();
  return own && own->circuit() == loss.circuit();
}

std::string difference(const exchange::Checkpoint& stored, const Plan& plan) {
  const exchange::RunIdentity& was = stored.run->identity;
  const exchange::RunIdentity& is = plan.state.identity;
  Recipe before = Recipe::from(stored.recipe);
  // The first release kept no names of columns.
  if (before.input_names.empty()) before.input_names = plan.recipe.input_names;
  const std::vector<std::string> changed = changed_settings(before, plan.recipe);
  if (was.initial_model != is.initial_model) return "it did not begin with the model of --init";
  // Other binning or another seed changes the data, and other data changes the default model.
  const bool read_alike = before.binning == plan.recipe.binning &&
                          before.cochlea == plan.recipe.cochlea && before.seed == plan.recipe.seed;
  if (read_alike && was.inputs != is.inputs) {
    return "it was trained on other inputs than those of " + plan.data.inputs.file;
  }
  if (read_alike && was.targets != is.targets) {
    return "it was trained on other labels than those of " + plan.data.targets.file;
  }
  if (changed.empty() && plan.program && !has_loss(plan.learner, *plan.program))
    return "its loss was another program than " + plan.recipe.program->file;
  if (changed.empty() && before.epochs != plan.recipe.epochs && stored.step().reads_completion()) {
    return fmt::format("its constants are scheduled over {} epochs, and training.epochs is now {}",
                       before.epochs, plan.recipe.epochs);
  }
  return join(changed);
}

}  // namespace

void require_in_its_run(const exchange::Checkpoint& stored) {
  if (!stored.has_left_its_run) return;
  fail(
      "cannot resume {0}: its learner was used or changed outside the run, and saved; give --init "
      "{0} in place of --resume",
      stored.file);
}

void require_same_run(const exchange::Checkpoint& stored, const Plan& plan) {
  const std::string found = difference(stored, plan);
  if (found.empty()) return;
  fail(
      "cannot resume {0}: {1}. Restore that to resume; or in place of --resume, give --init {0} to "
      "train its model further, or nothing to start anew",
      stored.file, found);
}

Recipe stream_recipe(const exchange::Checkpoint& stored, const Sources& sources) {
  const std::vector<Layer> layers = Recipe::from(stored.recipe).layers;
  Recipe recipe = sources.resolve(
      formats::overlay(formats::without(stored.recipe, "model.layers."), inherited_from(stored)));
  if (recipe.layers.empty()) recipe.layers = layers;
  // It began with a saved model, and so [model] has no say.
  if (layers.empty()) recipe.drop_model();
  return recipe;
}

void require_same_stream(const exchange::Checkpoint& stored, const Recipe& recipe) {
  require_in_its_run(stored);
  if (stored.run || stored.recipe.empty())
    fail("{} is not from a stream, so there is none to resume; use --init", stored.file);
  const std::vector<std::string> changed = changed_settings(stream_recipe(stored, {}), recipe);
  if (!changed.empty())
    fail("cannot resume {}: {}. Restore that, or use --init", stored.file, join(changed));
}

}  // namespace spiketrace::recipe
