#include "learn/objective.h"

#include <utility>

#include "graph/trace.h"
#include "learn/loss_probe.h"
#include "learn/sequence_view.h"

namespace spiketrace {

Objective::Objective(const Step& model, const LearningRule& rule, Loss loss)
    : model_(&model),
      is_modulator_(rule.follows_modulator()),
      loss_(std::move(loss)),
      latest_(!loss_ && model_->loss ? model_ : nullptr) {}

const Step& Objective::step_with_loss(const Dims& target_dims) {
  if (loss_) {
    auto found = steps_with_loss_.find(target_dims);
    if (found == steps_with_loss_.end())
      found = steps_with_loss_
                  .emplace(target_dims, trace_loss(*model_, loss_, target_dims, is_modulator_))
                  .first;
    latest_ = &found->second;
  } else if (latest_->loss->target_dims != target_dims) {
    fail(
        "one sample's target has shape {}, but the saved loss takes {}; reshape the targets, or "
        "set another loss",
        to_string(target_dims), to_string(latest_->loss->target_dims));
  }
  return *latest_;
}

bool Objective::accepts(const Dims& target_dims) {
  try {
    step_with_loss(target_dims);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

void Objective::require_loss() const {
  if (!exists() && is_modulator_)
    fail("the learner has no modulator, which this rule needs; compile it with one");
  if (!exists()) fail("the learner has no loss; compile it with one, such as losses.cross_entropy");
}

Objective::Reading Objective::read(const Batch& batch, std::int64_t steps, std::int64_t samples) {
  require_loss();
  if (!batch.targets)
    fail("there are no targets; give some, or use run to simulate without a loss");
  const TensorView& targets = *batch.targets;
  require_strides(targets, "the targets");
  const Dims& dims = targets.dims;
  const auto after = [&](int axes) { return Dims(dims.begin() + axes, dims.end()); };
  bool per_step =
      dims.size() >= 2 && dims[0] == steps && dims[1] == samples && batch.per_step.value_or(true);
  const bool per_sample = !dims.empty() && dims[0] == samples && !batch.per_step.value_or(false);
  if (!per_step && !per_sample) {
    const std::string by_step = fmt::format("[{}, {}, ...] for one at each step", steps, samples);
    const std::string by_sample = fmt::format("[{}, ...] for one for each sample", samples);
    fail("the targets have shape {}, which does not fit the input; give {}", to_string(dims),
         !batch.per_step   ? by_step + ", or " + by_sample
         : *batch.per_step ? by_step
                           : by_sample);
  }
  if (per_step && per_sample && accepts(after(1))) {
    if (steps > 1 && accepts(after(2))) {
      fail(
          "the targets have shape {}, which could be [time, batch, ...] or [batch, ...]; say which "
          "with per_step",
          to_string(dims));
    }
    per_step = false;
  }
  return {&step_with_loss(after(per_step ? 2 : 1)), per_step ? targets : repeated(targets, steps)};
}

bool Objective::predicts_by_largest_output(const Step& step) {
  if (!predicts_by_largest_.contains(&step))
    predicts_by_largest_[&step] = largest_output_is_prediction(step);
  return predicts_by_largest_[&step];
}

const Step& Objective::to_save() {
  if (!exists()) return *model_;
  const Dims& output = model_->output.dims;
  const Dims labels(output.begin(), output.end() - (output.empty() ? 0 : 1));
  if (latest_ == nullptr && !accepts(output) && !accepts(labels)) {
    fail(
        "the loss cannot be saved until the shape of its targets is known; evaluate one batch "
        "first");
  }
  return *latest_;
}

}  // namespace spiketrace
