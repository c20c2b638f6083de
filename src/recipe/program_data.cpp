#include "recipe/program_data.h"

#include <algorithm>

#include "base/fail.h"
#include "data/read_dataset.h"
#include "data/tables/labels_file.h"
#include "spiketrace/logic/loss.h"
#include "sum_product/scorer.h"

namespace spiketrace::recipe {
namespace {

/// Where one atom is observed and its outcomes are names, the labels' file may have those.
std::vector<std::string> names_of_targets(const ProgramLoss& program) {
  const auto& observations = program.circuit().observations;
  if (observations.size() != 1) return {};
  const auto& [targets, outcomes] = observations[0];
  return outcomes[0] == std::to_string(targets[0]) ? std::vector<std::string>() : outcomes;
}

data::Targets targets_of_groups(const ProgramLoss& program, const std::optional<std::string>& file,
                                data::Sequences& inputs) {
  const std::int64_t size = program.options().group;
  const std::int64_t observed = std::ssize(program.options().observed);
  if (inputs.size() % size != 0)
    fail("{} has {} samples, and loss.program.group is {}; give whole groups", inputs.file,
         inputs.size(), size);
  const Dims wanted{inputs.size() / size, observed};
  if (observed > 0 && !file)
    fail(
        "loss.program.observed needs targets; name with --labels a file that has a row for each of "
        "the {} groups of samples",
        wanted[0]);
  if (observed == 0 && file)
    fail("the loss observes no atom, so {} has no use; set loss.program.observed, or leave it out",
         *file);
  data::Targets targets{
      .file = file.value_or(inputs.file), .array = {DType::int64, wanted}, .group = size};
  if (!file) return targets;

  std::vector<std::string> names = names_of_targets(program);
  const Tensor table = data::read_labels_file(*file, inputs, names, data::TargetKind::labels);
  if (table.dims() != wanted && !(observed == 1 && table.dims() == Dims{wanted[0]}))
    fail(
        "{} has the shape {}; give {}, with a row for each group of {} samples and a column for "
        "each "
        "observed atom",
        *file, to_string(table.dims()), to_string(wanted), size);
  try {
    // It checks each target.
    sum_product::Scorer::make(program.circuit(), {1, inputs.size(), table.view()});
  } catch (const ValueError& error) {
    fail("{}: {}", *file, error.what());
  }
  targets.array = Tensor(table.reshaped(wanted), DType::int64);
  return targets;
}

}  // namespace

ProgramLoss compile_program(const Recipe& recipe, Observer& observer) {
  if (recipe.loss == data::TargetKind::values)
    fail(
        "[loss.program] takes the outputs for labels, and loss.name is squared_error; leave that "
        "out");
  if (recipe.balances_classes || !recipe.class_weights.empty())
    fail(
        "loss.class_weights is for class labels, and [loss.program] has none; set its balance "
        "instead");
  const auto warn = [&](std::string message) {
    constexpr std::string_view kSeverity = "warning: ";
    if (const std::size_t at = message.find(kSeverity); at != std::string::npos)
      message.erase(at, kSeverity.size());
    observer.warn(message);
  };
  return logic::compile_loss({logic::Source::read(recipe.program->file)}, recipe.program->options,
                             {.poll = [&] { observer.poll(); }, .on_warning = warn});
}

data::Dataset read_program_data(const ProgramLoss& program, const Request& request, Recipe& recipe,
                                const std::optional<Dims>& inputs, Observer& observer) {
  DatasetOptions options = data_options(request, recipe);
  if (inputs) options.inputs = inputs;
  data::Dataset data;
  if (program.options().across == "samples") {
    options.classes.clear();
    data.inputs = data::read_inputs(*request.data.inputs, options);
    data.targets = targets_of_groups(program, request.data.labels, data.inputs);
  } else {
    options.labels = request.data.labels;
    options.classes = names_of_targets(program);
    data = data::read_dataset(*request.data.inputs, options, data::TargetKind::labels);
    if (!data.targets.per_step || program.options().observed.size() != 1)
      fail(
          "across is {}, so {} must have a label for each step, and loss.program.observed one atom "
          "that those are about",
          program.options().across, data.targets.file);
  }
  data.targets.program_outputs = program.outputs();
  describe_data(data.inputs, recipe, observer);
  options.classes = recipe.classes;
  keep_findings(recipe, options);
  return data;
}

}  // namespace spiketrace::recipe
