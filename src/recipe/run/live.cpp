#include "recipe/run/live.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "base/fail.h"
#include "exchange/checkpoint_file.h"
#include "learn/port_set.h"
#include "recipe/page/page.h"
#include "recipe/run/live_plan.h"
#include "recipe/run/run_folder.h"
#include "recipe/stopwatch.h"

namespace spiketrace::recipe {
namespace {

/// Predicts each step, and only then learns from its label.
class LiveTrainer {
 public:
  LiveTrainer(LivePlan& plan, const Request& request, const LiveOptions& options,
              Observer& observer)
      : learner_(plan.learner),
        recipe_(plan.recipe),
        settings_(recipe_.to_settings()),
        options_(options),
        observer_(observer),
        checkpoint_seconds_(request.checkpoint_seconds),
        folder_(request.folder, plan.resumed, observer),
        dims_(prepend({1}, learner_.input_dims())) {
    if (plan.resumed)
      page_.history.continue_from(folder_.metrics(), std::numeric_limits<double>::infinity());
    if (!page_.history.rows.empty())
      steps_ = saved_steps_ =
          static_cast<std::int64_t>(*page_.history.rows.back()[History::kPosition]);
  }

  LiveResult run(LiveSource& source) {
    try {
      source.for_each(
          [&](std::span<const double> input, const std::string& label) {
            take_step(input, target_of(label, source));
            save_if_due();
          },
          [&] { save_if_due(); });
    } catch (const StopRequested&) {
      observer_.note("stopping, as asked");
    } catch (const DivergenceError& error) {
      fail<DivergenceError>("{}: {}\nAny checkpoint in {} is from before that", source.place(),
                            error.what(), folder_.file().string());
    } catch (const Error& error) {
      if (steps_ == saved_steps_) throw;
      save();
      fail("{}\nWhat was learned before that is in {}", error.what(), folder_.file().string());
    }
    save();
    folder_.finish(observer_);
    page_.title = folder_.file().string();
    page_.facts = {{"Rule", to_string(learner_.options().rule)},
                   {"Steps", std::to_string(steps_)},
                   {"Before learning each step", describe(total_)}};
    page_.classes = recipe_.classes;
    page_.report = learner_.report().to_str(2);
    formats::write_atomically(folder_.page(), page_.html());
    return {steps_, total_, clock_.seconds(), folder_.file().string()};
  }

 private:
  bool classifies() const { return recipe_.loss != data::TargetKind::values; }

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
    classifies() ? options_.on_class(predicted) : options_.on_values(outputs);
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
    observer_.note(fmt::format("step {}  {}", steps_, describe(total_)));
  }

  void save() {
    if (recent_.weight > 0) add_row();
    exchange::write_checkpoint(folder_.file(),
                               {.snapshot = learner_.snapshot(), .recipe = settings_});
    formats::write_atomically(folder_.metrics(), page_.history.to_csv());
    saved_steps_ = steps_;
    since_saved_ = {};
  }

  Learner& learner_;
  const Recipe& recipe_;
  formats::Settings settings_;
  const LiveOptions& options_;
  Observer& observer_;
  double checkpoint_seconds_;
  RunFolder folder_;
  Dims dims_;
  Page page_{.history = {"step"}, .measured_on = "the stream"};
  std::int64_t steps_ = 0, saved_steps_ = 0;
  Score total_, recent_;
  Stopwatch clock_, since_saved_;
};

}  // namespace

LiveResult train_live(const Request& request, const LiveOptions& options, Observer& observer) {
  LivePlan plan = plan_stream(request, options, observer);
  return LiveTrainer(plan, request, options, observer).run(*plan.source);
}

}  // namespace spiketrace::recipe
