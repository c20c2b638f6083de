#include "recipe/run/live.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "base/fail.h"
#include "data/tables/labels.h"
#include "exchange/checkpoint_file.h"
#include "learn/port_set.h"
#include "recipe/page/page.h"
#include "recipe/run/live_plan.h"
#include "recipe/run/run_folder.h"
#include "recipe/setup.h"
#include "recipe/stopwatch.h"

namespace spiketrace::recipe {
namespace {

/// The first of a learner's tensors that it could not go on from. A state may well be infinite.
std::optional<std::string> find_diverged(const Snapshot& snapshot, std::string_view prefix) {
  const auto is_nan = [](double value) { return std::isnan(value); };
  for (const auto& [name, values] : snapshot.tensors) {
    if (!name.starts_with(prefix) || is_finite(values)) continue;
    if (name.starts_with("optimizer.") || std::ranges::any_of(values.to_doubles(), is_nan))
      return name;
  }
  return std::nullopt;
}

TensorView one_sample(const Dims& dims) {
  const Dims batched = prepend({1}, dims);
  return {nullptr, DType::float64, batched, row_major_strides(batched)};
}

/// Predicts each step, and only then learns from its label.
class LiveTrainer {
 public:
  LiveTrainer(LivePlan& plan, const Request& request, const LiveOptions& options,
              Observer& observer)
      : learner_(plan.learner),
        recipe_(plan.recipe),
        settings_(recipe_.to_settings()),
        value_dims_(plan.value_dims),
        predicts_class_(plan.predicts_class),
        position_(plan.position),
        options_(options),
        observer_(observer),
        checkpoint_seconds_(request.checkpoint_seconds),
        folder_(request.folder, plan.resumed, observer),
        input_(one_sample(learner_.input_dims())),
        target_(one_sample(value_dims_.value_or(Dims{}))),
        has_checkpoint_(plan.resumed) {
    // The first release kept the number of steps only in the metrics.
    const bool has_count = position_.steps > 0;
    if (plan.resumed)
      page_.history.continue_from(
          folder_.metrics(), has_count ? position_.steps : std::numeric_limits<double>::infinity());
    if (!has_count && !page_.history.rows.empty())
      position_.steps = static_cast<std::int64_t>(*page_.history.rows.back()[History::kPosition]);
    saved_steps_ = position_.steps;
    if (recipe_.tensorboard) page_.history.log.emplace(request.folder);
  }

  LiveResult run(LiveSource& source) {
    try {
      learn_and_save(source);
    } catch (const DivergenceError& error) {
      fail<DivergenceError>("{}: {}\n{}", source.place(), error.what(), save_after_divergence());
    }
    folder_.finish(observer_);
    page_.title = shown_path(folder_.file());
    page_.facts = {{"Rule", to_string(learner_.options().rule)},
                   {"Steps", std::to_string(position_.steps)},
                   {"Before learning each step", describe(total_)}};
    page_.classes = recipe_.classes;
    page_.recipe = settings_;
    page_.report = learner_.report().to_str(2);
    formats::write_atomically(folder_.page(), page_.html());
    return {position_.steps, total_, clock_.seconds(), folder_.file().string(),
            learner_.total_execution_trace()};
  }

 private:
  void learn_and_save(LiveSource& source) {
    try {
      source.for_each(position_,
                      {.target_of = [&](const auto& cells) { return target_of(cells, source); },
                       .on_step = std::bind_front(&LiveTrainer::take_step, this),
                       .on_pause = std::bind_front(&LiveTrainer::save_if_due, this)});
      end_open_step();
    } catch (const StopRequested&) {
      save();
      return observer_.note("stopping, as asked");
    } catch (const DivergenceError&) {
      throw;
    } catch (const std::exception& error) {
      const bool has_open_events = position_.open && position_.steps > 0;
      if (position_.steps == saved_steps_ && !has_open_events) throw;
      save();
      fail("{}\nWhat was learned before that is in {}", error.what(), folder_.file().string());
    }
    save();
  }

  void end_open_step() {
    if (!position_.open) return;
    position_.before_open = changing_tensors(learner_);
    take_step(position_.open->input, position_.open->target);
    position_.open->was_predicted = true;
  }

  bool classifies() const { return !value_dims_; }

  std::vector<double> target_of(const std::vector<std::string>& cells,
                                const LiveSource& source) const {
    const auto blanks = std::ranges::count(cells, "");
    if (blanks == std::ssize(cells)) return {};
    if (blanks > 0)
      fail("{}: {} of the {} targets {} blank; give them all, or none", source.place(), blanks,
           cells.size(), blanks == 1 ? "is" : "are");
    std::vector<double> target;
    for (const std::string& cell : cells) {
      if (const std::optional<double> number = number_of(cell, source)) target.push_back(*number);
    }
    return target;
  }

  std::optional<double> number_of(const std::string& label, const LiveSource& source) const {
    std::vector<std::string> classes = recipe_.classes;
    const double number = data::number_labels({label}, classes, source.place())[0];
    const std::int64_t outputs = element_count(learner_.output_dims());
    if (classes != recipe_.classes)
      fail("{}: the label is '{}'; give a number{}", source.place(), label,
           classifies() ? ", or name the classes with --classes" : "");
    if (!classifies() && !std::isfinite(number))
      fail("{}: the target is {}; give a finite number, or a blank for none", source.place(),
           label);
    if (!classifies()) return number;
    if (number == data::kNoLabel) return std::nullopt;
    if (!(number >= 0 && number < outputs) || number != std::floor(number))
      fail("{}: the label is {}; give a class from 0 to {}, or -1 for none", source.place(), label,
           outputs - 1);
    return number;
  }

  void take_step(std::span<const double> input, std::span<const double> target) {
    input_.data = input.data();
    target_->data = target.data();
    learner_.step(input_, target.empty() ? std::nullopt : target_, {}, result_);
    if (position_.open && position_.open->was_predicted) return;
    ++position_.steps;
    const std::vector<double> outputs = result_.outputs.to_doubles();
    const std::size_t predicted = std::ranges::max_element(outputs) - outputs.begin();
    predicts_class_ ? options_.on_class(predicted) : options_.on_values(outputs);
    if (target.empty()) return;
    const auto label = static_cast<std::int64_t>(classifies() ? target[0] : 0);
    if (predicts_class_) ++page_.confusion[{label, predicted}];
    for (Score* score : {&total_, &recent_}) {
      score->loss_sum += result_.loss;
      score->weight += 1;
      score->correct += predicts_class_ && std::cmp_equal(label, predicted) ? 1 : 0;
      score->predictions += predicts_class_ ? 1 : 0;
    }
    // The curves are dense at first, and grow with the logarithm of the stream's length.
    if (recent_.weight >= std::max<std::int64_t>(position_.steps / 50, 200)) add_row();
  }

  void add_row() {
    page_.history.add(position_.steps, clock_.seconds(), std::exchange(recent_, {}), std::nullopt);
  }

  void save_if_due() {
    if (position_.steps == saved_steps_ || since_saved_.seconds() < checkpoint_seconds_) return;
    save();
    observer_.note(fmt::format("step {}  {}", position_.steps, describe(total_)));
  }

  void save() {
    const Snapshot snapshot = learner_.snapshot();
    for (const char* prefix : {"stream.", "optimizer."}) {
      if (const std::optional<std::string> name = find_diverged(snapshot, prefix))
        fail<DivergenceError>(
            "'{}' is no longer finite. Lower the learning rate, or scale the inputs down", *name);
    }
    write(folder_.file(), snapshot);
    has_checkpoint_ = true;
    saved_steps_ = position_.steps;
    since_saved_ = {};
    if (recent_.weight > 0) add_row();
    formats::write_atomically(folder_.metrics(), page_.history.to_csv());
  }

  /// One wild row leaves the weights good, and too high a rate does not. Nothing here can tell
  /// which it was, so they are saved, but never over an earlier checkpoint. Returns what to say.
  std::string save_after_divergence() {
    std::string earlier = has_checkpoint_
                              ? "The last checkpoint from before that is " + folder_.file().string()
                              : "This run had written no checkpoint";
    const auto has_overflowed = [](const auto& entry) { return !is_finite(entry.second); };
    if (position_.steps == saved_steps_ ||
        std::ranges::any_of(learner_.parameters(), has_overflowed))
      return earlier;
    try {
      learner_.reset();
    } catch (const DivergenceError&) {
      observer_.warn("the steps since the last update have diverged too, and are left out");
    }
    position_ = {.steps = position_.steps};
    Snapshot snapshot = learner_.snapshot();
    if (find_diverged(snapshot, "optimizer.")) {
      snapshot.text.erase("optimizer");
      std::erase_if(snapshot.tensors,
                    [](const auto& entry) { return entry.first.starts_with("optimizer."); });
    }
    const std::filesystem::path file = has_checkpoint_ ? folder_.diverged() : folder_.file();
    write(file, snapshot);
    return fmt::format("{}. The latest weights, which are still finite, are in {}", earlier,
                       file.string());
  }

  void write(const std::filesystem::path& file, const Snapshot& snapshot) const {
    exchange::write_checkpoint(
        file, {.snapshot = snapshot, .recipe = settings_, .stream = position_.to_tensors()});
  }

  Learner& learner_;
  const Recipe& recipe_;
  formats::Settings settings_;
  std::optional<Dims> value_dims_;
  bool predicts_class_;
  LivePosition& position_;
  const LiveOptions& options_;
  Observer& observer_;
  double checkpoint_seconds_;
  RunFolder folder_;
  /// Each step sets their data.
  TensorView input_;
  std::optional<TensorView> target_;
  Result result_;
  bool has_checkpoint_;
  Page page_{.history = {"step"}, .measured_on = "the stream"};
  std::int64_t saved_steps_ = 0;
  Score total_, recent_;
  Stopwatch clock_, since_saved_;
};

}  // namespace

LiveResult train_live(const Request& request, const LiveOptions& options, Observer& observer) {
  LivePlan plan = plan_stream(request, options, observer);
  return LiveTrainer(plan, request, options, observer).run(*plan.source);
}

void read_live(DatasetOptions options, const LiveSource::Read& read,
               const std::function<void(const Input&)>& visit, Observer& observer) {
  if (options.recording.sample != 0) fail("a stream is one sample; leave --sample out");
  options.binning.dt = options.binning.dt.value_or(kDefaultDt);
  const Dims inputs = options.inputs.value();
  TensorView step = one_sample(prepend({1}, inputs));
  const auto take_step = [&](std::span<const double> input, std::span<const double>) {
    step.data = input.data();
    visit(step);
  };
  try {
    LiveSource source(options, {.count = 0}, read, observer);
    source.require_dims(inputs);
    LivePosition position;
    source.for_each(position, {.on_step = take_step});
    if (position.open) take_step(position.open->input, {});
  } catch (const StopRequested&) {
    observer.note("stopping, as asked");
  }
}

}  // namespace spiketrace::recipe
