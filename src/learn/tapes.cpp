#include "learn/tapes.h"

#include <algorithm>
#include <utility>

namespace spiketrace {

/// Only its address and its lifetime matter.
class Tape {};

TapedBlock& TapedCall::add_block(Engine& engine) {
  if (spare.empty()) spare.emplace_back(engine.device(), engine.options().dtype);
  blocks.splice(blocks.end(), spare, spare.begin());
  return blocks.back();
}

void TapedCall::recycle_first_block() { spare.splice(spare.begin(), blocks, blocks.begin()); }

void TapedCall::clear() {
  spare.splice(spare.begin(), blocks);
  *this = {.spare = std::move(spare)};
}

void go_back_in_time(Engine& engine, Stream& stream, const std::function<void()>& work) {
  StateRecord present;
  stream.record_states(present);
  const NoiseFeed noise = engine.noise();
  const auto come_back = [&] {
    stream.return_to(present);
    engine.noise() = noise;
  };
  try {
    work();
  } catch (...) {
    stream.drop_traces();
    come_back();
    throw;
  }
  come_back();
}

void run_backward_half(Engine& engine, TapedBlock& block, Stream& stream,
                       const BackwardHalf& wanted, const std::function<void()>& poll) {
  using Goal = BlockTask::Goal;
  const bool has_traces = engine.analysis()->memory.traces_per_sample > 0;
  const BlockTask task{.goal = wanted.output_grads ? Goal::given_gradient : Goal::outputs,
                       .binary_input = block.task.binary_input,
                       .binary_states = block.task.binary_states,
                       .reads_traces = has_traces && stream.has_traces(),
                       .writes_traces = has_traces && wanted.keeps_traces,
                       .ends_sequence = block.task.ends_sequence,
                       .gives_outputs = false,
                       .half = BlockTask::Half::backward,
                       .gives_input_gradient = wanted.input_grads != nullptr};
  PortSet& rows = engine.block_ports();
  const SwappedPorts swapped(rows, block.ports);
  stream.return_to(block.states);
  engine.noise() = block.noise;
  if (wanted.output_grads)
    stage_output_gradient(*wanted.output_grads, {0, block.range.count}, rows);
  const CompiledBlock& compiled =
      engine.run(engine.model(), task, block.range.count, stream, wanted.gradients, poll);
  stream.advance_traces(compiled.carried, task.writes_traces);
  if (task.gives_input_gradient)
    copy_steps_out(rows.at(ports::kInputGradient), block.range, *wanted.input_grads);
}

/// Of the calls that nobody holds any longer, one lends its memory and the others are freed.
TapedCall& Tapes::unused_call() {
  const auto is_unused = [&](const TapedCall& call) {
    return call.handle.expired() && &call != open_;
  };
  const auto found = std::ranges::find_if(calls_, is_unused);
  TapedCall& kept = found == calls_.end() ? calls_.emplace_back() : *found;
  calls_.remove_if([&](const TapedCall& call) { return &call != &kept && is_unused(call); });
  kept.clear();
  return kept;
}

Result Tapes::forward(const TapeOptions& options, bool carry,
                      const std::function<Result(TapedCall&)>& run) {
  TapedCall& call = unused_call();
  call.options = options;
  Result result;
  try {
    result = run(call);
  } catch (...) {
    if (carry && call.steps > 0) stream_.drop_traces();  // They would miss the steps taken.
    throw;
  }
  call.parameter_version = engine_.parameter_version();
  result.tape = std::make_shared<const Tape>();
  call.handle = result.tape;
  if (carry && has_traces()) open_ = &call;
  return result;
}

TapedCall& Tapes::find(const Tape& tape) {
  const auto found = std::ranges::find(
      calls_, &tape, [](const TapedCall& call) { return call.handle.lock().get(); });
  if (found == calls_.end()) fail("the tape is another learner's; give it to the one that made it");
  if (found->parameter_version != engine_.parameter_version()) {
    fail("the parameters have changed since the tape was made; call backward before any update");
  }
  if (found->is_spent) {
    fail(
        "the tape's backward has already advanced the stream's traces; add up the gradients of the "
        "outputs, and call backward once");
  }
  return *found;
}

Result Tapes::backward(const Tape& tape, const TensorView& output_grads,
                       const std::function<void()>& poll) {
  TapedCall& call = find(tape);
  const Step& model = engine_.model();
  const Dims leading{call.steps, call.samples};
  require_output_gradient(output_grads, prepend(leading, model.output.dims));
  require_finite_output_gradient({output_grads, engine_.options().dtype});
  Result result;
  if (call.options.input_grads)
    result.input_grads = {engine_.options().dtype, prepend(leading, model.input.dims)};
  gradients_.clear();
  if (&call == open_) {
    open_ = nullptr;
    call.is_spent = true;
    replay(call, stream_, &output_grads, result.input_grads, poll);
  } else {
    fresh_.begin(call.samples);
    fresh_.set_traces(call.traces);
    replay(call, fresh_, &output_grads, result.input_grads, poll);
  }
  result.grads = gradients_.download(1, static_cast<double>(call.samples * call.steps));
  if (!is_finite(result.input_grads))
    fail<DivergenceError>("the input's gradient is NaN or infinite; scale the weights down");
  return result;
}

void Tapes::close_open_tape() {
  TapedCall& call = *std::exchange(open_, nullptr);
  if (!call.handle.expired()) call.traces = stream_.traces();
  Tensor unused;
  replay(call, stream_, nullptr, unused, {});
}

void Tapes::replay(TapedCall& call, Stream& stream, const TensorView* output_grads,
                   Tensor& input_grads, const std::function<void()>& poll) {
  engine_.bind_batch(engine_.model(), call.samples);
  engine_.set_training(call.options.training);
  go_back_in_time(engine_, stream, [&] {
    for (TapedBlock& block : call.blocks) {
      BackwardHalf wanted{.gradients = &gradients_.ports(),
                          .keeps_traces = &stream != &fresh_ || &block != &call.blocks.back()};
      if (output_grads != nullptr) wanted.output_grads = steps_of(*output_grads, block.range);
      if (output_grads != nullptr && call.options.input_grads) wanted.input_grads = &input_grads;
      run_backward_half(engine_, block, stream, wanted, poll);
    }
  });
}

}  // namespace spiketrace
