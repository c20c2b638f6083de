#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/json_line.h"
#include "cli/live_source.h"
#include "cli/page.h"
#include "cli/resume.h"
#include "cli/run_folder.h"
#include "cli/setup.h"
#include "graph/saved_step.h"
#include "learn/port_set.h"

namespace spiketrace::cli {
namespace {

/// Something to size a new model by, since a stream cannot be looked at beforehand.
data::Dataset outline_of(const LiveSource& source, const recipe::Recipe& recipe,
                         std::int64_t classes) {
  const auto last =
      std::ranges::find_if(recipe.layers.rbegin(), recipe.layers.rend(), &recipe::Layer::has_size);
  const data::TargetKind kind = recipe.target_kind().value_or(data::TargetKind::labels);
  if (kind == data::TargetKind::labels && classes == 0 &&
      (last == recipe.layers.rend() || !last->size))
    fail(
        "a stream does not say how many classes it has; give their number or their names with "
        "--classes");
  std::vector<double> labels(std::max<std::int64_t>(classes, 1));
  std::iota(labels.begin(), labels.end(), 0);
  return {{.channels = element_count(source.dims()), .frame = source.dims(), .lengths = {1}},
          data::Targets::from("--classes", Tensor::from({std::ssize(labels)}, labels),
                              std::ssize(labels), 1, kind)};
}

/// Predicts each step, and only then learns from its label.
class LiveTrainer {
 public:
  LiveTrainer(Learner learner, recipe::Recipe recipe, const Arguments& arguments, bool resumes)
      : learner_(std::move(learner)),
        recipe_(std::move(recipe)),
        checkpoint_seconds_(arguments.checkpoint_seconds),
        folder_(arguments.run_folder(), resumes),
        dims_(prepend({1}, learner_.input_dims())) {
    if (resumes)
      page_.history.continue_from(folder_.metrics(), std::numeric_limits<double>::infinity());
    if (!page_.history.rows.empty())
      steps_ = saved_steps_ =
          static_cast<std::int64_t>(*page_.history.rows.back()[History::kPosition]);
  }

  void run(LiveSource& source) {
    try {
      source.for_each(
          [&](std::span<const double> input, const std::string& label) {
            take_step(input, target_of(label, source)), save_if_due();
          },
          [&] { save_if_due(); });
    } catch (const StopRequested&) {
      say("stopping, as asked");
    } catch (const DivergenceError& error) {
      fail<DivergenceError>("{}: {}\nAny checkpoint in {} is from before that", source.place(),
                            error.what(), folder_.file().string());
    } catch (const Error& error) {
      if (steps_ == saved_steps_) throw;
      save();
      fail("{}\nWhat was learned before that is in {}", error.what(), folder_.file().string());
    }
    save();
    folder_.finish();
    page_.title = folder_.file().string();
    page_.facts = {{"Rule", to_string(learner_.options().rule)},
                   {"Steps", std::to_string(steps_)},
                   {"Before learning each step", describe(total_)}};
    page_.classes = recipe_.classes;
    page_.report = learner_.report().to_str(2);
    formats::write_atomically(folder_.page(), page_.html());
  }

  void print_result(bool as_json) const {
    if (!as_json)
      return say("saved {} after {} steps; {}", folder_.file().string(), steps_, describe(total_));
    print_json({{"steps", steps_},
                {"accuracy", total_.accuracy() ? json(*total_.accuracy()) : json()},
                {"loss", total_.loss()},
                {"seconds", clock_.seconds()},
                {"model", folder_.file().string()}});
  }

 private:
  bool classifies() const { return recipe_.target_kind() != data::TargetKind::values; }

  std::optional<Tensor> target_of(const std::string& label, const LiveSource& source) const {
    if (label.empty()) return std::nullopt;
    std::vector<std::string> classes = recipe_.classes;
    const double number = data::number_labels({label}, classes, source.place())[0];
    const std::int64_t outputs = element_count(learner_.output_dims());
    if (classes != recipe_.classes)
      fail("{}: the label is '{}'; give a number, or name the classes with --classes",
           source.place(), label);
    if (!classifies()) return Tensor::full(prepend({1}, learner_.output_dims()), number);
    if (number == data::kNoLabel) return std::nullopt;
    if (!(number >= 0 && number < outputs) || number != std::floor(number))
      fail("{}: the label is {}; give a class from 0 to {}, or -1 for none", source.place(), label,
           outputs - 1);
    return Tensor::full({1}, number, DType::int32);
  }

  void take_step(std::span<const double> input, const std::optional<Tensor>& target) {
    const Result result =
        learner_.step(TensorView{input.data(), DType::float64, dims_, row_major_strides(dims_)},
                      target ? std::optional(target->view()) : std::nullopt);
    ++steps_;
    const std::vector<double> outputs = result.outputs.to_doubles();
    const std::size_t predicted = std::ranges::max_element(outputs) - outputs.begin();
    if (!classifies()) fmt::print("{:.7g}\n", fmt::join(outputs, ","));
    if (classifies()) fmt::print("{}\n", predicted);
    if (!target) return;
    const auto label = static_cast<std::int64_t>(target->to_doubles()[0]);
    if (classifies()) ++page_.confusion[{label, predicted}];
    for (Score* score : {&total_, &recent_}) {
      score->loss_sum += result.loss;
      score->weight += 1;
      score->correct += classifies() && std::cmp_equal(label, predicted) ? 1 : 0;
      score->predictions += classifies() ? 1 : 0;
    }
    // The curves are dense at first, and grow with the logarithm of the stream's length.
    if (recent_.weight >= std::max<std::int64_t>(steps_ / 50, 200)) add_row();
  }

  void add_row() {
    page_.history.add(steps_, clock_.seconds(), std::exchange(recent_, {}), std::nullopt);
  }

  void save_if_due() {
    if (steps_ == saved_steps_ || since_saved_.seconds() < checkpoint_seconds_) return;
    save();
    say("step {}  {}", steps_, describe(total_));
  }

  void save() {
    if (recent_.weight > 0) add_row();
    exchange::write_checkpoint(folder_.file(),
                               {.snapshot = learner_.snapshot(), .recipe = recipe_.settings});
    formats::write_atomically(folder_.metrics(), page_.history.to_csv());
    saved_steps_ = steps_;
    since_saved_ = {};
  }

  Learner learner_;
  recipe::Recipe recipe_;
  double checkpoint_seconds_;
  RunFolder folder_;
  Dims dims_;
  Page page_{.history = {"step"}, .measured_on = "the stream"};
  std::int64_t steps_ = 0, saved_steps_ = 0;
  Score total_, recent_;
  Stopwatch clock_, since_saved_;
};

/// A saved model's own settings come before a stream's defaults, and the arguments before both.
recipe::Recipe stream_recipe(const Arguments& arguments,
                             const std::optional<exchange::Checkpoint>& saved, bool resumes) {
  const formats::Settings own =
      saved ? inherited_from(*saved, saved->restore(arguments.device)) : formats::Settings();
  formats::Settings inherited = own;
  // One sample's gradient at one step is too noisy to follow.
  formats::Setting& every = inherited["optimizer.update_every"];
  if (!resumes && (every.text.empty() || every.text == formats::kNone)) every.text = "16";
  recipe::Recipe recipe = with_default_dt(read_recipe(inherited, arguments));
  if (recipe.compile.rule.name == "bptt")
    fail("bptt needs whole sequences, and a stream has no end; choose an online rule with --rule");
  if (!resumes) return recipe;
  if (saved->run || saved->recipe.empty())
    fail("{} is not from a stream, so there is none to resume; use --init", saved->file);
  const std::vector<std::string> changed = changed_settings(
      recipe::Recipe::from(own), recipe::Recipe::from(formats::without(recipe.settings, "model.")));
  if (!changed.empty())
    fail("cannot resume {}: {}. Restore that, or use --init", saved->file, join(changed));
  return recipe;
}

/// A saved model keeps its own loss, unless the recipe names one.
void require_known_targets(const exchange::Checkpoint& saved, const recipe::Recipe& recipe) {
  const std::optional<StepLoss> loss =
      load_step(saved.snapshot.text.at("model"), saved.snapshot.tensors).loss;
  if (!recipe.loss && loss && loss->classes == 0)
    fail("the loss of {} takes no class labels; set name under [loss] in a config", saved.file);
}

void learn_from_stream(const Arguments& arguments) {
  const std::optional<std::filesystem::path> latest =
      arguments.resume ? RunFolder::latest(arguments.run_folder()) : std::nullopt;
  std::optional<exchange::Checkpoint> saved;
  if (latest || arguments.model)
    saved = latest ? exchange::read_checkpoint(*latest) : read_model(arguments);
  recipe::Recipe recipe = stream_recipe(arguments, saved, latest.has_value());
  std::optional<Learner> learner;
  if (saved) {
    require_known_targets(*saved, recipe);
    learner = saved->restore(arguments.device,
                             latest ? std::nullopt : std::optional(recipe.compile.rule));
  }
  DatasetOptions options = data_options(arguments, recipe);
  if (learner) options.inputs = learner->input_dims();
  const std::optional<std::int64_t> count =
      arguments.classes.size() == 1 ? formats::parse_integer(arguments.classes[0]) : std::nullopt;
  if (count && (*count < 2 || *count > data::kMaxChannels))
    fail("--classes is {}; give from 2 to {}", *count, data::kMaxChannels);
  if (!count && options.classes.empty()) options.classes = arguments.classes;
  if (!count && !arguments.classes.empty() && options.classes != arguments.classes)
    fail("the model's classes are {}; leave --classes out", join(options.classes));
  LiveSource source(options);
  recipe = recipe::Recipe::from(formats::overlay(recipe.settings, recipe::settings_of(options)));

  if (!learner) {
    const data::Dataset outline =
        outline_of(source, recipe, count.value_or(std::ssize(options.classes)));
    recipe = fit_to_data(recipe, outline);
    learner = build_learner(recipe, outline, 0, arguments.device);
  }
  if (element_count(source.dims()) != element_count(learner->input_dims()))
    fail("standard input gives steps of shape {}, and the model takes {}; make them equal",
         to_string(source.dims()), to_string(learner->input_dims()));
  if (!latest) {
    learner->reset();
    learner->reseed(random_for(Draw::noise, recipe).bits());
  }
  if (recipe.loss || !learner->has_loss())
    learner->set_loss(recipe::loss_for(recipe.target_kind().value_or(data::TargetKind::labels)));
  learner->set_optimizer(recipe.optimizer);
  LiveTrainer trainer(std::move(*learner), recipe, arguments, latest.has_value());
  trainer.run(source);
  trainer.print_result(arguments.json);
}

}  // namespace

void train_live(const Arguments& arguments) {
  if (arguments.test.inputs || arguments.data.labels ||
      arguments.overrides.contains("training.epochs"))
    fail(
        "a stream has its own labels, no epochs and no test; leave --labels, --epochs and --test "
        "out, and score the model with eval");
  try {
    learn_from_stream(arguments);
  } catch (const StopRequested&) {
    say("stopped before the first row, so nothing was saved");
  }
}

}  // namespace spiketrace::cli
