#include "recipe/program_data.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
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

/// Whether the rules can hold does not depend on the outputs, so any will do.
void check_targets(const ProgramLoss& program, const sum_product::Call& call,
                   const std::string& file) {
  try {
    const auto scorer = sum_product::Scorer::make(program.circuit(), call);
    const Tensor outputs(DType::float64, {1, call.samples, program.outputs()});
    for (std::int64_t step = 0; step < call.steps; ++step) {
      scorer->see(outputs);
      scorer->forget_settled();
    }
  } catch (const ValueError& error) {
    fail("{}: {}", file, error.what());
  }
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
  const data::LabelledGroups groups{wanted[0], program.options().observed};
  const Tensor table =
      data::read_labels_file(*file, inputs, names, data::TargetKind::labels, groups);
  if (table.dims() != wanted && !(observed == 1 && table.dims() == Dims{wanted[0]}))
    fail(
        "{} has the shape {}; give {}, with a row for each group of {} samples and a column for "
        "each observed atom",
        *file, to_string(table.dims()), to_string(wanted), size);
  check_targets(program, {1, inputs.size(), table.view()}, *file);
  targets.array = Tensor(table.reshaped(wanted), DType::int64);
  return targets;
}

void check_streams(const ProgramLoss& program, const data::Dataset& data) {
  const std::int64_t samples = data.inputs.size();
  const std::int64_t steps = data.targets.array.dims()[1];
  const std::span<const std::int32_t> stored = data.targets.array.values<std::int32_t>();
  Tensor labels(DType::int32, {steps, samples});
  Tensor mask(DType::boolean, {steps, samples});
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    for (std::int64_t step = 0; step < data.inputs.lengths()[sample]; ++step) {
      const std::int32_t label = stored[sample * steps + step];
      labels.values<std::int32_t>()[step * samples + sample] = label;
      mask.values<bool>()[step * samples + sample] = label != data::kNoLabel;
    }
  }
  check_targets(program, {steps, samples, labels.view(), mask.view()}, data.targets.file);
}

void check_settings(const ProgramLossOptions& options, const Recipe& recipe, Observer& observer) {
  const auto refuse_if = [](bool is_set, const char* setting, const char* why) {
    if (is_set) fail("{} does not suit a program loss, which {}; leave it out", setting, why);
  };
  const bool is_stream = options.across != "samples";
  refuse_if(recipe.loss == data::TargetKind::values, "loss.name = squared_error",
            "takes the outputs for labels");
  refuse_if(recipe.balances_classes || !recipe.class_weights.empty(), "loss.class_weights",
            "has loss.program.balance instead");
  refuse_if(recipe.optimizer.update_every.has_value(), "optimizer.update_every",
            "updates once a batch");
  refuse_if(is_stream && recipe.last, "loss.last",
            "scores every step of a stream that has a label");
  if (!is_stream && recipe.batch_size % options.group != 0)
    observer.note(
        fmt::format("batches hold whole groups, and so have {} samples",
                    std::max(recipe.batch_size / options.group * options.group, options.group)));
}

ProgramLoss compile_program(const ProgramSettings& settings, Observer& observer) {
  if (!std::filesystem::exists(settings.file))
    fail<FileError>("loss.program.file is {}, which does not exist; correct it", settings.file);
  const auto warn = [&](std::string message) {
    constexpr std::string_view kSeverity = "warning: ";
    if (const std::size_t at = message.find(kSeverity); at != std::string::npos)
      message.erase(at, kSeverity.size());
    observer.warn(message);
  };
  return logic::compile_loss({logic::Source::read(settings.file)}, settings.options,
                             {.poll = [&] { observer.poll(); }, .on_warning = warn});
}

}  // namespace

std::optional<ProgramLoss> choose_program(const Sources& sources, const Snapshot* saved,
                                          Recipe& recipe, Observer& observer) {
  const auto is_of_program = [](const auto& entry) {
    return entry.first.starts_with("loss.program.");
  };
  if (std::ranges::any_of(formats::overlay(sources.config, sources.overrides), is_of_program)) {
    if (!recipe.program) return std::nullopt;
    ProgramLoss compiled = compile_program(*recipe.program, observer);
    // A checkpoint holds the compiled program, and names no folders.
    recipe.program->file = std::filesystem::path(recipe.program->file).filename().string();
    return compiled;
  }
  const auto circuit =
      saved != nullptr && !sources.sets("loss.name") ? sum_product::load(*saved) : nullptr;
  if (circuit) return ProgramLoss(circuit);
  recipe.program.reset();
  return std::nullopt;
}

std::vector<std::string> classes_of(const ProgramLoss& program) {
  const auto& networks = program.circuit().networks;
  bool are_indices = true;
  for (int index = 0; const std::string& name : networks[0].labels)
    are_indices = are_indices && name == std::to_string(index++);
  return are_indices || networks.size() > 1 ? std::vector<std::string>() : networks[0].labels;
}

void require_one_network(const ProgramLoss& program) {
  const std::size_t networks = program.circuit().networks.size();
  if (networks > 1)
    fail(
        "the model's outputs are those of {} networks, so one class label cannot score them; use "
        "`spiketrace run`, or Python",
        networks);
}

data::Dataset read_program_data(const ProgramLoss& program, const Request& request, Recipe& recipe,
                                const std::optional<Dims>& inputs, Observer& observer) {
  check_settings(program.options(), recipe, observer);
  DatasetOptions options = data_options(request, recipe);
  if (inputs) options.inputs = inputs;
  data::Dataset data;
  if (program.options().across == "samples") {
    options.classes.clear();
    data.inputs =
        data::read_labelled(*request.data.inputs, options, {}, reading_share(request)).inputs;
    data.targets = targets_of_groups(program, request.data.labels, data.inputs);
  } else {
    options.labels = request.data.labels;
    options.classes = names_of_targets(program);
    data = data::read_dataset(*request.data.inputs, options, data::TargetKind::labels,
                              reading_share(request));
    if (!data.targets.per_step || program.options().observed.size() != 1)
      fail(
          "across is {}, so {} must have a label for each step, and loss.program.observed one atom "
          "that those are about",
          program.options().across, data.targets.file);
    check_streams(program, data);
  }
  data.targets.program_outputs = program.outputs();
  describe_data(data.inputs, request.sources, recipe, observer);
  options.classes = classes_of(program);
  if (!options.classes.empty()) observer.note("the classes, from 0, are " + join(options.classes));
  keep_findings(recipe, options);
  return data;
}

}  // namespace spiketrace::recipe
