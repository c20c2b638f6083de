#include "learn/pass.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "events/kernels/kernels.h"
#include "learn/device_parameters.h"
#include "learn/tapes.h"

namespace spiketrace {
namespace {

void append_spikes(const Array& port, StepRange range, std::int64_t samples, SpikeRecord& record) {
  const BitKernels& kernels = bit_kernels();
  const std::int64_t words = words_for(port.shape().format.width);
  port.read([&](const HostRows& rows) {
    for (std::int64_t t = 0; t < range.count; ++t) {
      for (std::int64_t b = 0; b < samples; ++b) {
        const Word* bits = rows.row<Word>(b, t);
        const std::int64_t before = std::ssize(record.neurons), count = kernels.count(bits, words);
        if (count == 0) continue;
        record.neurons.resize(before + count + kCompactSlack);
        kernels.compact(bits, words, static_cast<double>(count) / words,
                        reinterpret_cast<std::uint32_t*>(&record.neurons[before]));
        record.neurons.resize(before + count);
        record.steps.resize(before + count, range.first + t);
        record.samples.resize(before + count, static_cast<std::int32_t>(b));
      }
    }
  });
}

double mean_scale(const Pass& pass, const CallOptions& options) {
  const bool averages = pass.targets != nullptr && options.reduction == Reduction::mean;
  return averages ? 1 / std::max(pass.targets->total_weight(), 1.0) : 1;
}

class PassRunner {
 public:
  PassRunner(const Pass& pass, const CallOptions& options, Engine& engine, Stream& stream,
             PortSet& gradients)
      : pass_(pass),
        options_(options),
        engine_(engine),
        stream_(stream),
        gradients_(pass.updater != nullptr ? pass.updater->gradients() : gradients),
        ports_(engine.block_ports()),
        steps_(pass.inputs->steps()),
        every_(pass.updater != nullptr ? pass.updater->settings().update_every.value_or(0) : 0) {}

  Result run() {
    allocate_results();
    engine_.set_training(is_taped() ? pass_.tape->options.training : pass_.traces);
    const std::int64_t block = block_for(*pass_.inputs);
    // What lasts must not be left half done by a bad entry in a later block.
    if ((options_.carry && steps_ > block) || (every_ > 0 && steps_ > every_))
      pass_.inputs->check(ports_, block, options_.poll);

    for (std::int64_t first = 0; first < steps_;) {
      const StepRange range = range_from(*pass_.inputs, first, gathered());
      if (is_taped()) {
        run_forward_half(range);
        if (pass_.after_forward_half) pass_.after_forward_half();
      } else {
        run_block(range);
      }
      if (every_ > 0 && gathered() >= every_) update();
      first += range.count;
    }
    // A stream that goes on keeps its rhythm of updates, however it is cut into calls.
    if (pass_.updater != nullptr && (every_ == 0 || !options_.carry)) update();
    result_.loss *= mean_scale(pass_, options_);
    return std::move(result_);
  }

 private:
  bool is_taped() const { return pass_.tape != nullptr; }
  std::int64_t gathered() const { return every_ > 0 ? pass_.updater->steps_gathered() : 0; }

  std::int64_t block_for(const InputFeed& inputs) const {
    return engine_.block_steps(inputs.samples(), inputs.steps(),
                               is_taped() || pass_.goal >= BlockTask::Goal::loss_gradient);
  }

  /// The last block of a sequence hands no traces on, and so costs least for each step. If one
  /// block must be short, it is therefore the first.
  std::int64_t first_block(const InputFeed& inputs) const {
    const std::int64_t block = block_for(inputs);
    if (options_.carry || every_ > 0 || !pass_.traces || inputs.steps() <= block) return block;
    const std::int64_t window = engine_.rule().settings().window.value_or(1);
    const std::int64_t left_over = (inputs.steps() - 1) % block + 1;
    return std::min(block, (left_over + window - 1) / window * window);
  }

  /// An update ends a block.
  StepRange range_from(const InputFeed& inputs, std::int64_t first,
                       std::int64_t since_update) const {
    const std::int64_t block = block_for(inputs);
    const std::int64_t count =
        std::min(first == 0 ? first_block(inputs) : block, inputs.steps() - first);
    return {first,
            every_ > 0 ? std::min(std::max<std::int64_t>(every_ - since_update, 1), count) : count};
  }

  void prefetch_after(StepRange range) {
    const std::int64_t end = range.first + range.count;
    if (end < steps_) {
      const std::int64_t since_update = gathered() + range.count;
      return engine_.prefetcher().prefetch(
          *pass_.inputs, range_from(*pass_.inputs, end, since_update < every_ ? since_update : 0));
    }
    if (!options_.upcoming) return;
    try {
      const InputFeed next(*options_.upcoming, pass_.step->input.dims, engine_.device());
      if (next.samples() > 0)
        engine_.prefetcher().prefetch(next, range_from(next, 0, 0), options_.upcoming);
    } catch (const ValueError&) {
      return;  // Its own call will refuse it.
    }
  }

  /// Queues all that can follow a GPU's block, so that one wait serves for it all.
  void queue_after(StepRange range) {
    if (pass_.targets != nullptr) ports_.at(ports::kLoss).prefetch();
    if (result_.device_outputs) {
      engine_.device().exchange()->export_steps(ports_.at(ports::kOutput), range.first, range.count,
                                                *result_.device_outputs);
    }
    if ((options_.keep_outputs && !result_.device_outputs) || options_.on_outputs)
      ports_.at(ports::kOutput).prefetch();
    for (const auto& [name, record] : result_.spikes) ports_.at(ports::spikes(name)).prefetch();
    for (const auto& [name, values] : result_.recorded) ports_.at(ports::recorded(name)).prefetch();
    if (range.first + range.count == steps_ && pass_.after_last_launch) pass_.after_last_launch();
    prefetch_after(range);
  }

  void allocate_results() {
    const Dims leading{steps_, stream_.samples()};
    const auto* on_device = std::get_if<DeviceTensor>(&pass_.inputs->input());
    if (on_device != nullptr) exchange_for(engine_, *on_device, "the input");
    if (options_.outputs_on_device) required_exchange(engine_, "outputs_on_device");
    if (options_.keep_outputs && (on_device != nullptr || options_.outputs_on_device)) {
      result_.device_outputs = engine_.device().exchange()->allocate(
          ports_.dtype(), prepend(leading, pass_.step->output.dims));
    } else if (options_.keep_outputs) {
      result_.outputs = {ports_.dtype(), prepend(leading, pass_.step->output.dims)};
    }
    for (const std::string& name : options_.record_spikes) {
      const std::int64_t width = element_count(pass_.step->find_value(name).dims);
      if (width > kMaxNeurons)
        fail("'{}' has {} entries, too many for 32-bit ids; record a part", name, width);
      result_.spikes[name] = {};
    }
    for (const std::string& name : options_.record) {
      result_.recorded[name] = {ports_.dtype(),
                                prepend(leading, pass_.step->find_value(name).dims)};
    }
  }

  void update() {
    engine_.parameters_changed();
    if (options_.sum_across) pass_.updater->join(options_.sum_across);
    pass_.updater->update(options_.reduction, pass_.rate_scale);
  }

  /// Whether the block is all that one update gathers, on this process alone.
  bool is_whole_update(StepRange range) const {
    return pass_.updater != nullptr && !options_.sum_across &&
           pass_.updater->steps_gathered() == 0 && range.count == (every_ > 0 ? every_ : steps_);
  }

  /// To take hold of the matrices and let them go costs as much as a few updates. So it is done
  /// only for a run of whole ones, which may go on in the next call.
  bool should_hold(StepRange range) {
    constexpr std::int64_t kLeastUpdates = 8;
    const std::int64_t left = steps_ - range.first;
    const bool goes_on = options_.carry && steps_ % range.count == 0 && left % range.count == 0;
    const bool ends_sequence = !options_.carry && left == range.count;
    return is_whole_update(range) && !ends_sequence &&
           (goes_on || engine_.is_holding() || left >= kLeastUpdates * range.count) &&
           engine_.should_hold(*pass_.step, stream_.samples(), range.count);
  }

  /// Returns whether the block is to be factored.
  bool arrange_matrices(StepRange range) {
    if (should_hold(range)) {
      engine_.hold(*pass_.step, stream_, *pass_.updater);
      return true;
    }
    const bool writes_weights_or_traces = pass_.updater != nullptr || options_.carry;
    if (writes_weights_or_traces) {
      engine_.release();
    } else {
      engine_.publish();
    }
    return false;
  }

  /// See direct_descent.h.
  bool descends_at_once(const BlockTask& task, StepRange range) {
    return !task.is_factored && is_whole_update(range) && range.count == steps_ && !is_masked() &&
           pass_.updater->is_plain_descent() &&
           engine_.can_descend(*pass_.step, task, steps_ * stream_.samples());
  }

  void run_forward_half(StepRange range) {
    TapedBlock& block = pass_.tape->add_block(engine_);
    block.range = range;
    block.noise = engine_.noise();
    stream_.copy_states(block.states);
    const SwappedPorts swapped(ports_, block.ports);
    block.task = run_block(range);
    pass_.tape->samples = stream_.samples();
    pass_.tape->steps += range.count;
  }

  /// Also stages the input and arranges the matrices, since the task depends on how those turn out.
  BlockTask prepare_task(StepRange range) {
    const bool has_traces = pass_.traces && engine_.keeps_traces();
    const bool is_last = !options_.carry && range.first + range.count == steps_;
    const InputFeed& inputs = *pass_.inputs;
    // The two halves of a taped block might not agree on taking a list.
    const bool may_list = engine_.is_on_host() && !is_taped() && inputs.is_worth_listing(range);
    const bool is_binary = may_list ? inputs.stage_bits(range, ports_)
                                    : engine_.prefetcher().stage(inputs, range, ports_);
    const bool is_factored = arrange_matrices(range);
    BlockTask task{.goal = pass_.goal,
                   .binary_input = is_binary,
                   .binary_states = stream_.has_binary_states(),
                   .reads_traces = has_traces && stream_.has_traces(),
                   .writes_traces = has_traces && !is_last,
                   .ends_sequence = is_last && (pass_.traces || is_taped()),
                   .gives_outputs = options_.keep_outputs || options_.on_outputs,
                   .is_factored = is_factored,
                   .half = is_taped() ? BlockTask::Half::forward : BlockTask::Half::both,
                   .gives_input_gradient = is_taped() && pass_.tape->options.input_grads};
    for (const auto& [name, record] : result_.spikes) task.record_spikes.push_back(name);
    for (const auto& [name, values] : result_.recorded) task.record.push_back(name);
    task.prefers_listed_input = may_list && !is_binary;
    if (!task.prefers_listed_input) return task;
    if (engine_.takes_listed_input(*pass_.step, task)) {
      inputs.stage_listed(range, ports_);
    } else {
      inputs.stage_reals(range, ports_);
    }
    return task;
  }

  /// What the device is to multiply the mask by.
  double mask_scale(bool descends) const {
    if (descends)
      return -pass_.rate_scale * pass_.updater->settings().learning_rate *
             mean_scale(pass_, options_);
    // An updater divides by the mask's sum itself, for it may gather over several calls.
    if (pass_.updater != nullptr) return 1;
    return mean_scale(pass_, options_) / late_scale(pass_, options_, engine_);
  }

  /// Stages the targets or the output's gradient, if there are any, and returns the mask's sum.
  double stage_loss(StepRange range, bool descends) {
    if (pass_.output_gradient != nullptr) {
      stage_output_gradient(*pass_.output_gradient, range, ports_);
      PenaltyWeights().stage(*pass_.step, range, stream_.samples(), ports_);
    }
    return pass_.targets == nullptr ? 0 : pass_.targets->stage(range, mask_scale(descends), ports_);
  }

  BlockTask run_block(StepRange range) {
    if (options_.poll) options_.poll();
    const BlockTask task = prepare_task(range);
    const bool descends = descends_at_once(task, range);
    const double weight = stage_loss(range, descends);

    // The CPU can refuse a block before it has touched a trace, a gradient or a weight.
    const bool checks_early = engine_.is_on_host();
    std::function<void()> after_sweeps;
    if (checks_early) after_sweeps = [this, &range] { require_sound_states(range); };
    const NoiseFeed noise = engine_.noise();
    const CompiledBlock& compiled =
        engine_.run(*pass_.step, task, range.count, stream_, descends ? nullptr : &gradients_,
                    options_.poll, after_sweeps);
    try {
      if (!engine_.is_on_host()) queue_after(range);
      if (is_masked()) {
        require_sound_where_counted(range, task, noise);
      } else if (!checks_early) {
        require_sound_states(range);
      }
      if (pass_.targets != nullptr) result_.loss += pass_.targets->collect(ports_);
      stream_.advance(compiled.carried, is_taped() ? stream_.has_traces() : task.writes_traces);
    } catch (...) {
      // These were updated in place, from a block that is now refused.
      if (task.is_factored) engine_.release();
      stream_.drop_traces();
      if (pass_.updater != nullptr) pass_.updater->discard();
      throw;
    }
    result_.weight += weight;
    if (task.is_factored) {
      engine_.update_held(compiled, {range.count, weight, options_.reduction, pass_.rate_scale},
                          *pass_.updater);
    } else if (pass_.updater != nullptr && !descends) {
      pass_.updater->gather(range.count, weight);
    }
    deliver(range);
    return task;
  }

  bool is_masked() const { return pass_.targets != nullptr && pass_.targets->has_mask(); }

  /// Looks at the block's last step, in the samples that the mask counts there.
  void require_sound_states(StepRange range) {
    std::vector<Divergence> found = stream_.find_divergences();
    std::erase_if(found, [&](const Divergence& one) {
      return is_masked() && !pass_.targets->counts(range.count - 1, one.sample);
    });
    if (found.empty()) return;
    // This call's earlier blocks must not leak into the next call's update.
    if (pass_.updater != nullptr && every_ == 0) pass_.updater->discard();
    const auto& [entry, sample, value] = found.front();
    refuse_state(*entry->state, value, range.first + range.count - 1, sample);
  }

  /// Padding may do what it likes to a state. The block's end cannot show whether one went wrong
  /// before its sample's padding began, so the block is run again, with that state recorded.
  void require_sound_where_counted(StepRange range, const BlockTask& task, const NoiseFeed& noise) {
    std::vector<Divergence> found = stream_.find_divergences();
    std::erase_if(found, [&](const Divergence& one) { return !counts_in(range, one.sample); });
    if (found.empty()) return;

    std::map<const StateWatch::Entry*, std::vector<std::int64_t>> samples_of;
    for (const Divergence& one : found) samples_of[one.entry].push_back(one.sample);
    BlockTask replay{
        .binary_input = task.binary_input, .gives_outputs = false, .is_factored = task.is_factored};
    for (const auto& [entry, samples] : samples_of) replay.record.push_back(entry->state->path);
    // The replay takes rows, where the block may have taken a list.
    if (task.prefers_listed_input) pass_.inputs->stage_reals(range, ports_);
    const NoiseFeed later = std::exchange(engine_.noise(), noise);
    engine_.run(*pass_.step, replay, range.count, stream_, &gradients_, {});
    engine_.noise() = later;
    for (const auto& [entry, samples] : samples_of) require_sound_record(range, *entry, samples);
  }

  bool counts_in(StepRange range, std::int64_t sample) const {
    for (std::int64_t t = 0; t < range.count; ++t) {
      if (pass_.targets->counts(t, sample)) return true;
    }
    return false;
  }

  void require_sound_record(StepRange range, const StateWatch::Entry& entry,
                            const std::vector<std::int64_t>& samples) const {
    ports_.at(ports::recorded(entry.state->path)).read([&](const HostRows& rows) {
      for (std::int64_t t = 0; t < range.count; ++t) {
        for (const std::int64_t b : samples) {
          if (!pass_.targets->counts(t, b)) continue;
          if (const auto value = entry.find_unsound(rows.row<std::byte>(b, t), ports_.dtype()))
            refuse_state(*entry.state, *value, range.first + t, b);
        }
      }
    });
  }

  void deliver(StepRange range) {
    for (auto& [name, record] : result_.spikes)
      append_spikes(ports_.at(ports::spikes(name)), range, stream_.samples(), record);
    if (options_.keep_outputs && !result_.device_outputs)
      copy_steps_out(ports_.at(ports::kOutput), range, result_.outputs);
    for (auto& [name, values] : result_.recorded)
      copy_steps_out(ports_.at(ports::recorded(name)), range, values);
    if (!options_.on_outputs) return;
    Tensor block(ports_.dtype(),
                 prepend({range.count, stream_.samples()}, pass_.step->output.dims));
    copy_steps_out(ports_.at(ports::kOutput), {0, range.count}, block);
    options_.on_outputs(range.first, block);
  }

  const Pass& pass_;
  const CallOptions& options_;
  Engine& engine_;
  Stream& stream_;
  PortSet& gradients_;
  PortSet& ports_;
  std::int64_t steps_;
  /// Steps between updates, or 0.
  std::int64_t every_;
  Result result_;
};

}  // namespace

void copy_steps_out(const Array& port, StepRange range, Tensor& sequence) {
  const std::int64_t samples = sequence.dims()[1];
  const std::size_t row = port.shape().format.width * size_of(sequence.dtype());
  std::byte* to = sequence.bytes().data() + range.first * samples * row;
  port.read([&](const HostRows& rows) {
    for (std::int64_t t = 0; t < range.count; ++t) {
      for (std::int64_t b = 0; b < samples; ++b, to += row)
        std::memcpy(to, rows.row<std::byte>(b, t), row);
    }
  });
}

double late_scale(const Pass& pass, const CallOptions& options, const Engine& engine) {
  return engine.rule().is_linear_in_loss() ? 1 : mean_scale(pass, options);
}

Result run_pass(const Pass& pass, const CallOptions& options, Engine& engine, Stream& stream,
                PortSet& gradients) {
  PassRunner runner(pass, options, engine, stream, gradients);
  // Matrices are held for one stream, and this one lasts only for the call.
  const bool trains_apart = pass.updater != nullptr && !options.carry;
  if (trains_apart) engine.release();
  try {
    return runner.run();
  } catch (...) {
    engine.collect_counters();  // Kernels may still be using the caller's memory, or the result's.
    // Half of an abandoned sequence must not leak into the next update.
    if (trains_apart) {
      pass.updater->discard();
      engine.release();
    }
    throw;
  }
}

}  // namespace spiketrace
