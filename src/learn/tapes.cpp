#include "learn/tapes.h"

#include <algorithm>
#include <utility>

#include "learn/device_parameters.h"

namespace spiketrace {

namespace {

[[noreturn]] void refuse_input_gradient() {
  fail<DivergenceError>("the input's gradient is NaN or infinite; scale the weights down");
}

}  // namespace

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
  stream.leave_present();
  const NoiseFeed noise = engine.noise();
  const auto come_back = [&] {
    stream.come_back();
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
  const bool has_traces = engine.keeps_traces();
  const BlockTask task{.goal = wanted.stage_output_grads ? Goal::given_gradient : Goal::outputs,
                       .binary_input = block.task.binary_input,
                       .binary_states = block.task.binary_states,
                       .reads_traces = has_traces && stream.has_traces(),
                       .writes_traces = has_traces && wanted.keeps_traces,
                       .ends_sequence = block.task.ends_sequence,
                       .gives_outputs = false,
                       .half = BlockTask::Half::backward,
                       .gives_input_gradient = wanted.take_input_grads != nullptr};
  PortSet& rows = engine.block_ports();
  const SwappedPorts swapped(rows, block.ports);
  stream.return_to(block.states);
  engine.noise() = block.noise;
  if (wanted.stage_output_grads) {
    wanted.stage_output_grads(block, rows);
    wanted.penalty_weights.stage(engine.model(), block.range, stream.samples(), rows);
  }
  const CompiledBlock& compiled =
      engine.run(engine.model(), task, block.range.count, stream, wanted.gradients, poll);
  stream.advance_traces(compiled.carried, task.writes_traces);
  if (task.gives_input_gradient)
    wanted.take_input_grads(block.range, rows.at(ports::kInputGradient));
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
  if (carry && engine_.keeps_traces()) open_ = &call;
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
  BackwardHalf wanted{[&](TapedBlock& block, PortSet& rows) {
    stage_output_gradient(output_grads, block.range, rows);
  }};
  if (call.options.input_grads) {
    result.input_grads = {engine_.options().dtype, prepend(leading, model.input.dims)};
    wanted.take_input_grads = [&](StepRange range, const Array& rows) {
      copy_steps_out(rows, range, result.input_grads);
    };
  }
  gradients_.collect(differentiate(call, wanted, poll), result);
  if (!is_finite(result.input_grads)) refuse_input_gradient();
  return result;
}

Result Tapes::backward(const Tape& tape, const DeviceTensor& output_grads,
                       const std::function<void()>& poll) {
  TapedCall& call = find(tape);
  TensorExchange& exchange = exchange_for(engine_, output_grads, "the output's gradient");
  const Step& model = engine_.model();
  const Dims leading{call.steps, call.samples};
  require_output_gradient({nullptr, output_grads.dtype, output_grads.dims, output_grads.strides},
                          prepend(leading, model.output.dims));
  // All blocks take theirs in first, so that one which is refused changes nothing.
  for (TapedBlock& block : call.blocks) {
    Array& rows = block.ports.obtain_reals(ports::kOutputGradient, element_count(model.output.dims),
                                           call.samples, block.range.count);
    exchange.import_steps(output_grads, block.range.first, block.range.count, rows);
  }
  if (!exchange.were_imports_sound()) refuse_output_gradient();
  exchange.were_gradients_finite();  // A call that failed may have left some that were not.

  Result result;
  BackwardHalf wanted{[](TapedBlock&, PortSet&) {}};
  if (call.options.input_grads) {
    result.device_input_grads =
        exchange.allocate(engine_.options().dtype, prepend(leading, model.input.dims));
    wanted.take_input_grads = [&](StepRange range, const Array& rows) {
      exchange.export_gradient(rows, range.first, range.count, 1, *result.device_input_grads);
    };
  }
  ReturnedGradients::Wanted scaled = differentiate(call, wanted, poll);
  scaled.on_device = true;
  const bool are_inputs_finite = !call.options.input_grads || exchange.were_gradients_finite();
  gradients_.collect(scaled, result);
  if (!are_inputs_finite) refuse_input_gradient();
  return result;
}

ReturnedGradients::Wanted Tapes::differentiate(TapedCall& call, BackwardHalf wanted,
                                               const std::function<void()>& poll) {
  gradients_.clear();
  if (&call == open_) {
    open_ = nullptr;
    call.is_spent = true;
    replay(call, stream_, std::move(wanted), poll);
  } else {
    fresh_.begin(call.samples);
    fresh_.set_traces(call.traces);
    replay(call, fresh_, std::move(wanted), poll);
  }
  return {.summed = static_cast<double>(call.samples * call.steps)};
}

void Tapes::close_open_tape() {
  TapedCall& call = *std::exchange(open_, nullptr);
  if (!call.handle.expired()) call.traces = stream_.traces();
  replay(call, stream_, {}, {});
}

void Tapes::replay(TapedCall& call, Stream& stream, BackwardHalf wanted,
                   const std::function<void()>& poll) {
  engine_.bind_batch(engine_.model(), call.samples);
  engine_.set_training(call.options.training);
  wanted.gradients = &gradients_.ports();
  go_back_in_time(engine_, stream, [&] {
    for (TapedBlock& block : call.blocks) {
      wanted.keeps_traces = &stream != &fresh_ || &block != &call.blocks.back();
      run_backward_half(engine_, block, stream, wanted, poll);
    }
  });
}

}  // namespace spiketrace
