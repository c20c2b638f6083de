#include "learn/tapes.h"

#include <algorithm>
#include <utility>

namespace spiketrace {

/// Only its address and its lifetime matter.
class Tape {};

TapedBlock& TapedCall::add_block(Engine& engine) {
  if (used == blocks.size()) blocks.emplace_back(engine.device(), engine.options().dtype);
  return blocks[used++];
}

/// Of the calls that nobody holds any longer, one lends its memory and the others are freed.
TapedCall& Tapes::unused_call() {
  const auto is_unused = [&](const TapedCall& call) {
    return call.handle.expired() && &call != open_;
  };
  const auto found = std::ranges::find_if(calls_, is_unused);
  TapedCall& kept = found == calls_.end() ? calls_.emplace_back() : *found;
  calls_.remove_if([&](const TapedCall& call) { return &call != &kept && is_unused(call); });
  kept = {.blocks = std::move(kept.blocks)};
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
  using Goal = BlockTask::Goal;
  engine_.bind_batch(engine_.model(), call.samples);
  engine_.set_training(call.options.training);
  StateRecord present;
  stream.record_states(present);
  const NoiseFeed noise = engine_.noise();
  const auto come_back = [&] {
    stream.return_to(present);
    engine_.noise() = noise;
  };
  const auto run_block = [&](TapedBlock& block) {
    const bool is_last = &stream == &fresh_ && block.range.first + block.range.count == call.steps;
    const BlockTask task{
        .goal = output_grads != nullptr ? Goal::given_gradient : Goal::outputs,
        .binary_input = block.task.binary_input,
        .binary_states = block.task.binary_states,
        .reads_traces = has_traces() && stream.has_traces(),
        .writes_traces = has_traces() && !is_last,
        .ends_sequence = block.task.ends_sequence,
        .gives_outputs = false,
        .half = BlockTask::Half::backward,
        .gives_input_gradient = output_grads != nullptr && call.options.input_grads};
    PortSet& rows = engine_.block_ports();
    const SwappedPorts swapped(rows, block.ports);
    stream.return_to(block.states);
    engine_.noise() = block.noise;
    if (output_grads != nullptr) stage_output_gradient(*output_grads, block.range, rows);
    const CompiledBlock& compiled =
        engine_.run(engine_.model(), task, block.range.count, stream, &gradients_.ports(), poll);
    stream.advance_traces(compiled.carried, task.writes_traces);
    if (task.gives_input_gradient)
      copy_steps_out(rows.at(ports::kInputGradient), block.range, input_grads);
  };
  try {
    for (std::size_t k = 0; k < call.used; ++k) run_block(call.blocks[k]);
  } catch (...) {
    stream.drop_traces();
    come_back();
    throw;
  }
  come_back();
}

}  // namespace spiketrace
