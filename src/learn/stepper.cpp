#include "learn/stepper.h"

#include <algorithm>
#include <utility>

#include "learn/input_feed.h"

namespace spiketrace {
namespace {

/// A backlog holds a copy of the states for each step.
constexpr std::int64_t kMaxDelay = 1 << 20;

bool has_shape(const TensorView& array, std::int64_t samples, const Dims& dims) {
  return array.dims.size() == dims.size() + 1 && array.dims[0] == samples &&
         std::equal(dims.begin(), dims.end(), array.dims.begin() + 1);
}

/// Whether one block can take both steps.
bool follows(const StepData& earlier, const StepData& later) {
  // The count stands still in a model that draws nothing.
  const bool draws_on = later.noise.seed() == earlier.noise.seed() &&
                        later.noise.steps() - earlier.noise.steps() <= 1;
  return draws_on && later.is_training == earlier.is_training;
}

void clear_scores(Result& result) {
  result.loss = 0;
  result.weight = 0;
  result.grads.clear();
}

}  // namespace

void Stepper::step(const TensorView& input, const std::optional<TensorView>& target,
                   const StepOptions& options, Result& result) {
  engine_.collect_counters();
  if (options.mask && !target) fail("there is a mask, and no target; give both, or neither");
  if (target && !input.dims.empty()) read_target(*target, options.mask, input.dims[0]);
  if (target && has_targets_of_another_shape()) {
    read_input(input, options.record, options.training);  // A refused step must change nothing.
    catch_up();
  }
  StepData& step = read_input(input, options.record, options.training);
  clear_scores(result);
  if (target) take_target(step, result);

  if (has_loss() && backlog_.empty() && block_length() == 1) {
    result.loss =
        runner_.run({Purpose::learn, &current_step(), 0, 1, &result, options.record}, result.grads);
  } else {
    simulate(options.record, result);
    if (!backlog_.empty()) accept(0, false, result);
  }
  engine_.collect_counters();
}

void Stepper::predict(const TensorView& input, const PredictOptions& options, Result& result) {
  if (options.max_delay < 0 || options.max_delay > kMaxDelay)
    fail("max_delay is {}; give from 0 to {} steps", options.max_delay, kMaxDelay);
  engine_.collect_counters();
  read_input(input, options.record, options.training);
  clear_scores(result);
  simulate(options.record, result);
  backlog_.make_ready(backlog_.size() - 1 - options.max_delay);
  learn_from_ready(true, result);
  engine_.collect_counters();
}

void Stepper::learn(const TensorView& target, std::int64_t delay,
                    const std::optional<TensorView>& mask, Result& result) {
  objective_.require_loss();
  const std::int64_t waiting = backlog_.size() - backlog_.ready();
  if (waiting == 0) fail("no step is waiting for a target; call predict before learn");
  if (delay < 0 || delay >= waiting) {
    fail(
        "delay is {}, and the steps that wait for a target have delays from 0 to {}. Give targets "
        "in the order of their steps, and give predict a max_delay of at least the delay",
        delay, waiting - 1);
  }
  engine_.collect_counters();
  read_target(target, mask, stream_.samples());
  if (has_targets_of_another_shape()) catch_up();
  clear_scores(result);
  take_target(backlog_[backlog_.size() - 1 - delay], result);
  accept(delay, true, result);
  engine_.collect_counters();
}

void Stepper::accept(std::int64_t delay, bool wants_loss, Result& result) {
  const auto place = [&] { return backlog_.size() - 1 - delay; };
  StepTarget& target = backlog_[place()].target;
  try {
    backlog_.make_ready(place());
    learn_from_ready(true, result);
    backlog_.make_ready(place() + 1);
    if (!updater_ && target.step() != nullptr) {
      // The gradient is linear in the losses, so those of a window's steps add up to the window's.
      result.loss = replay(Purpose::try_out, 0, place() + 1, result);
      target.clear();
    } else if (updater_ && wants_loss) {
      const bool is_alone = place() == 0 && block_length() == 1;
      result.loss = replay(is_alone ? Purpose::learn : Purpose::score, place(), 1, result);
    }
  } catch (...) {
    target.clear();  // Or it would be refused again, and take the rest of its block with it.
    throw;
  }
  learn_from_ready(true, result);
}

const Step& Stepper::current_step() const {
  return objective_.latest() != nullptr ? *objective_.latest() : engine_.model();
}

StepData& Stepper::read_input(const TensorView& input, std::span<const std::string> record,
                              bool training) {
  const Step& model = current_step();
  if (input.dims.empty() || !has_shape(input, input.dims[0], model.input.dims)) {
    fail("step's input has shape {}, but the model takes [batch] followed by {}, with no time axis",
         to_string(input.dims), to_string(model.input.dims));
  }
  require_strides(input, "the input");
  engine_.bind_batch(model, input.dims[0]);
  if (model.input_entries > 0) {
    InputFeed(repeated(input, 1), model.input.dims, engine_.device())
        .require_indices(model.input_entries);
  }
  for (const std::string& name : record) model.find_value(name);
  StepData& step = backlog_.prepare();
  step.input.read(input, engine_.options().dtype);
  step.is_training = training && has_loss();
  stream_.go_on(input.dims[0]);
  return step;
}

void Stepper::read_target(const TensorView& target, const std::optional<TensorView>& mask,
                          std::int64_t samples) {
  const Step* step = objective_.latest();
  if (step == nullptr || !has_shape(target, samples, step->loss->target_dims))
    step = objective_.read({.targets = target, .per_step = false}, 1, samples).step;
  target_.read(*step, target, mask);
}

bool Stepper::has_targets_of_another_shape() const {
  return step_of_targets() != nullptr && step_of_targets() != target_.step();
}

void Stepper::take_target(StepData& step, Result& result) {
  std::swap(step.target, target_);
  result.weight = step.target.weight();
}

void Stepper::simulate(std::span<const std::string> record, Result& result) {
  const std::int64_t place = backlog_.size();
  StepData& step = backlog_[place];
  if (has_loss()) stream_.record_states(step.states);
  step.noise = engine_.noise();
  result.loss =
      runner_.run({Purpose::simulate, &current_step(), place, 1, &result, record}, result.grads);
  if (!has_loss()) return drop_traces();
  if (place > 0 && !follows(backlog_.back(), step)) interrupt();
  backlog_.push();
}

std::int64_t Stepper::block_length() {
  // Traces are touched once a block, so steps between two updates are best taken together.
  constexpr std::int64_t kLongest = 64;
  const std::int64_t window = engine_.rule().settings().window.value_or(1);
  if (!updater_ || !updater_->settings().update_every) return window;
  const std::int64_t until_update =
      std::max<std::int64_t>(*updater_->settings().update_every - updater_->steps_gathered(), 1);
  if (until_update == 1) return 1;
  const bool gains = engine_.is_on_host() && engine_.rule().is_online();
  const std::int64_t longest = std::min(std::max(kLongest / window, std::int64_t{1}) * window,
                                        engine_.block_steps(stream_.samples(), until_update, true));
  return std::min(until_update, gains ? longest : window);
}

void Stepper::learn_from_ready(bool only_whole_blocks, Result& result) {
  while (backlog_.ready() > 0) {
    const std::int64_t wanted = block_length();
    const std::int64_t most = std::min(wanted, backlog_.ready());
    std::int64_t count = 1;
    while (count < most && !backlog_[count - 1].ends_block) ++count;
    if (only_whole_blocks && count < wanted && !backlog_[count - 1].ends_block) return;
    replay(Purpose::learn, 0, count, result);
  }
}

double Stepper::replay(Purpose purpose, std::int64_t first, std::int64_t count, Result& result) {
  const Step* const scored = step_of_targets();
  stream_.record_states(present_);
  stream_.return_to(backlog_[first].states);
  const NoiseFeed noise = std::exchange(engine_.noise(), backlog_[first].noise);
  const auto come_back = [&] {
    stream_.return_to(present_);
    engine_.noise() = noise;
    if (purpose != Purpose::learn) return;
    const std::vector<std::int64_t>& restarted = backlog_[count - 1].restarted;
    if (!restarted.empty()) restart_traces(restarted);
    backlog_.drop(count);
  };
  double loss = 0;
  try {
    loss = runner_.run({purpose, scored != nullptr ? scored : &current_step(), first, count},
                       result.grads);
  } catch (...) {
    come_back();
    throw;
  }
  come_back();
  return loss;
}

void Stepper::catch_up() {
  Result unused;
  learn_from_ready(false, unused);
}

void Stepper::settle() {
  backlog_.make_ready(backlog_.size());
  catch_up();
}

void Stepper::interrupt() {
  if (!backlog_.empty()) backlog_.back().ends_block = true;
}

void Stepper::restart(const std::vector<std::int64_t>& samples) {
  if (samples.empty()) return;
  stream_.restart_states(samples);
  if (backlog_.empty()) return restart_traces(samples);
  interrupt();
  std::vector<std::int64_t>& restarted = backlog_.back().restarted;
  restarted.insert(restarted.end(), samples.begin(), samples.end());
  Result unused;
  learn_from_ready(true, unused);
}

void Stepper::restart_traces(const std::vector<std::int64_t>& samples) {
  engine_.release();
  stream_.restart_traces(samples);
}

void Stepper::drop_traces() {
  backlog_.make_ready(backlog_.size());
  backlog_.drop(backlog_.size());
  engine_.release();
  stream_.drop_traces();
}

void Stepper::end() {
  const auto end_stream = [&] {
    backlog_ = {};
    engine_.release();
    stream_.end();
  };
  try {
    // Steps with no target still count towards the next update.
    if (updater_) settle();
  } catch (...) {
    end_stream();
    throw;
  }
  end_stream();
}

void Stepper::save(NamedTensors& arrays) const {
  backlog_.save(arrays, engine_.model(), engine_.options().dtype);
}

void Stepper::restore(const NamedTensors& arrays) {
  backlog_.restore(arrays, engine_.model(), stream_, engine_.options().dtype);
}

}  // namespace spiketrace
