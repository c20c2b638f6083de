#include "learn/step_runner.h"

#include <algorithm>
#include <cstring>

#include "base/dispatch.h"
#include "learn/target_feed.h"

namespace spiketrace {

double StepRunner::run(const Block& block, NamedTensors& grads) {
  const bool advances = block.purpose == Purpose::simulate || block.purpose == Purpose::learn;
  engine_.bind_batch(*block.step, stream_.samples());
  engine_.set_training(step_at(block, 0).is_training);
  double weight = 0;
  for (std::int64_t t = 0; t < block.count; ++t) weight += step_at(block, t).target.weight();
  const double mean_scale = 1 / std::max(weight, 1.0);
  const BlockTask task = task_for(block);
  const Route route = route_for(block, task);

  // An updater takes the mean itself, and a synthesiser must always see its targets at one scale.
  const bool scales_early = route == Route::returned && engine_.rule().is_linear_in_loss();
  double scale = scales_early ? mean_scale : 1;
  if (route == Route::descent) scale = -updater_->settings().learning_rate * mean_scale;
  const bool has_loss = task.goal != BlockTask::Goal::outputs;
  if (has_loss) stage_targets(block, scale);
  if (route == Route::returned) gradients_.clear();
  PortSet* const sums = updater_ ? &updater_->gradients() : &gradients_.ports();

  // The CPU can refuse a block before it has touched a trace, a gradient or a weight.
  std::function<void()> after_sweeps;
  if (engine_.is_on_host()) after_sweeps = [this, &block] { require_sound_states(block); };
  const CompiledBlock& compiled =
      engine_.run(*block.step, task, block.count, stream_, route == Route::descent ? nullptr : sums,
                  {}, after_sweeps);
  double loss = 0;
  try {
    if (!after_sweeps) require_sound_states(block);
    if (has_loss) loss = mean_scale * collect_loss(block);
    if (advances) stream_.advance(compiled.carried, task.writes_traces || stream_.has_traces());
  } catch (...) {
    if (block.purpose != Purpose::learn) throw;
    // These were updated in place, from a block that is now refused.
    engine_.release();
    stream_.drop_traces();
    if (updater_) updater_->discard();
    throw;
  }
  if (block.result != nullptr) deliver(block);
  if (route == Route::returned) grads = gradients_.download({scales_early ? 1 : mean_scale});
  update(block, route, compiled, weight);
  return loss;
}

BlockTask StepRunner::task_for(const Block& block) {
  using Goal = BlockTask::Goal;
  const bool learns = block.purpose == Purpose::learn;
  const bool differentiates = learns || block.purpose == Purpose::try_out;
  bool has_target = false;
  for (std::int64_t t = 0; t < block.count; ++t)
    has_target |= step_at(block, t).target.step() != nullptr;
  const Goal goal = differentiates ? Goal::loss_gradient : Goal::loss;
  const bool has_traces = differentiates && engine_.keeps_traces();
  const bool is_factored = arrange_matrices(block);
  BlockTask task{.goal = has_target ? goal : Goal::outputs,
                 .binary_input = stage_inputs(block),
                 .binary_states = stream_.has_binary_states(),
                 .reads_traces = has_traces && stream_.has_traces(),
                 .writes_traces = has_traces && learns,
                 .gives_outputs = block.result != nullptr,
                 .is_factored = is_factored,
                 .record = {block.record.begin(), block.record.end()}};
  std::ranges::sort(task.record);
  task.record.erase(std::ranges::unique(task.record).begin(), task.record.end());
  return task;
}

bool StepRunner::is_whole_update(const Block& block) const {
  return updater_ && block.purpose == Purpose::learn && updater_->steps_gathered() == 0 &&
         block.count == updater_->settings().update_every.value_or(block.count);
}

/// Returns whether the block is to be factored.
bool StepRunner::arrange_matrices(const Block& block) {
  const bool may_hold =
      block.purpose == Purpose::learn ? is_whole_update(block) : engine_.is_holding();
  if (!may_hold || !engine_.should_hold(*block.step, stream_.samples(), block.count)) {
    engine_.release();
    return false;
  }
  engine_.hold(*block.step, stream_, *updater_);
  return true;
}

StepRunner::Route StepRunner::route_for(const Block& block, const BlockTask& task) {
  if (!updater_) return task.wants_gradient() ? Route::returned : Route::none;
  if (block.purpose != Purpose::learn) return Route::none;
  if (task.is_factored)
    return task.wants_gradient() || task.writes_traces ? Route::factored : Route::none;
  const bool descends = task.wants_gradient() && is_whole_update(block) &&
                        updater_->is_plain_descent() &&
                        engine_.can_descend(*block.step, task, block.count * stream_.samples());
  return descends ? Route::descent : Route::gathered;
}

/// Returns whether they went as bits.
bool StepRunner::stage_inputs(const Block& block) {
  const std::int64_t width = element_count(block.step->input.dims);
  bool is_binary = true;
  for (std::int64_t t = 0; t < block.count; ++t) is_binary &= step_at(block, t).input.is_binary();
  const auto write = [&](const HostRows& rows) {
    for (std::int64_t t = 0; t < block.count; ++t) {
      const StepInput& input = step_at(block, t).input;
      is_binary ? input.write_bits(rows, t) : input.write_reals(rows, t);
    }
  };
  const RowFormat format = is_binary ? RowFormat{RowFormat::Kind::bits, width, width}
                                     : RowFormat{RowFormat::Kind::reals, width};
  ports_.obtain(is_binary ? input_bits_ : input_, format, stream_.samples(), block.count)
      .write(std::cref(write));
  return is_binary;
}

void StepRunner::stage_targets(const Block& block, double scale) {
  const auto fill = [&](const PortName& port, std::int64_t width, const auto& value) {
    const auto write = [&](const HostRows& rows) {
      with_real_type(ports_.dtype(), [&]<class T>(T) {
        for (std::int64_t t = 0; t < block.count; ++t) {
          const StepTarget& target = step_at(block, t).target;
          for (std::int64_t b = 0; b < stream_.samples(); ++b) {
            for (std::int64_t i = 0; i < width; ++i)
              rows.row<T>(b, t)[i] = target.weight_of(b) == 0 ? 0 : value(target, b, i);
          }
        }
      });
    };
    ports_.obtain_reals(port, width, stream_.samples(), block.count).write(std::cref(write));
  };
  fill(weight_, 1, [&](const StepTarget& own, auto b, auto) { return scale * own.weight_of(b); });
  fill(target_, element_count(block.step->loss->target_dims),
       [](const StepTarget& own, auto b, auto i) { return own.values_of(b)[i]; });
}

double StepRunner::collect_loss(const Block& block) const {
  double sum = 0;
  const auto add = [&](const HostRows& rows) {
    with_real_type(ports_.dtype(), [&]<class T>(T) {
      for (std::int64_t t = 0; t < block.count; ++t) {
        for (std::int64_t b = 0; b < stream_.samples(); ++b) {
          const double weight = step_at(block, t).target.weight_of(b);
          const double loss = weight == 0 ? 0 : weight * *rows.row<T>(b, t);
          require_finite_loss(loss, t, b);
          sum += loss;
        }
      }
    });
  };
  ports_.at(loss_).read(std::cref(add));
  return sum;
}

void StepRunner::require_sound_states(const Block& block) {
  const std::vector<Divergence> found = stream_.find_divergences();
  if (found.empty()) return;
  const auto& [entry, sample, value] = found.front();
  refuse_state(*entry->state, value, block.count - 1, sample);
}

void StepRunner::update(const Block& block, Route route, const CompiledBlock& compiled,
                        double weight) {
  if (route == Route::factored) engine_.update_held(compiled, {block.count, weight}, *updater_);
  if (route != Route::gathered) return;
  updater_->gather(block.count, weight);
  if (updater_->steps_gathered() < updater_->settings().update_every.value_or(0)) return;
  engine_.parameters_changed();
  updater_->update(Reduction::mean, 1);
}

void StepRunner::deliver(const Block& block) const {
  Result& result = *block.result;
  copy_out(output_, block.step->output.dims, result.outputs);
  std::erase_if(result.recorded, [&](const auto& entry) {
    return std::ranges::count(block.record, entry.first) == 0;
  });
  for (const std::string& name : block.record)
    copy_out(ports::recorded(name), block.step->find_value(name).dims, result.recorded[name]);
}

/// Makes `to` anew unless it is [batch, dims...] already.
void StepRunner::copy_out(const PortName& port, const Dims& dims, Tensor& to) const {
  const std::int64_t samples = stream_.samples();
  const bool fits = to.dtype() == ports_.dtype() && to.size() > 0 &&
                    to.dims().size() == dims.size() + 1 && to.dims()[0] == samples &&
                    std::equal(dims.begin(), dims.end(), to.dims().begin() + 1);
  if (!fits) to = Tensor(ports_.dtype(), prepend({samples}, dims));
  const std::size_t row = to.bytes().size() / samples;
  const auto copy = [&](const HostRows& rows) {
    for (std::int64_t b = 0; b < samples; ++b)
      std::memcpy(&to.bytes()[b * row], rows.row<std::byte>(b), row);
  };
  ports_.at(port).read(std::cref(copy));
}

}  // namespace spiketrace
