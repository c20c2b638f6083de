#pragma once

#include <list>

#include "learn/pass.h"
#include "learn/returned_gradients.h"

// Learner::forward and its backward. compiler/rules/tape.h says how a block is cut in two.
//
// On a stream, forward advances the states and backward the traces. In between the tape is *open*.
// If the stream must go on before its backward comes, the tape is *closed*: it keeps a copy of the
// traces that it began with, and the stream's own are advanced from the tape.
namespace spiketrace {

/// One block of a forward call, with all that its backward half needs.
struct TapedBlock {
  TapedBlock(Device& device, DType dtype) : ports(device, dtype), states(device, dtype) {}

  /// They stand in for the engine's block ports, so they have the input too.
  PortSet ports;
  StepRange range;
  BlockTask task;
  /// On entry.
  NoiseFeed noise;
  StateCopy states;
};

/// What a caller's Tape stands for. The learner owns it, since its arrays need the device.
struct TapedCall {
  /// Uses the arrays of an earlier call if there are any.
  TapedBlock& add_block(Engine& engine);
  /// Keeps its arrays for a later block.
  void recycle_first_block();
  /// For another call. It keeps all arrays.
  void clear();

  std::weak_ptr<const Tape> handle;
  TapeOptions options;
  std::uint64_t parameter_version = 0;
  std::int64_t samples = 0;
  std::int64_t steps = 0;
  /// The spare ones only lend their arrays.
  std::list<TapedBlock> blocks, spare;
  /// On entry, once it is closed. Empty if they were zero.
  NamedTensors traces;
  /// Set once its backward has advanced the stream's traces, of which it has no copy.
  bool is_spent = false;
};

/// What the backward half of one block is to do.
struct BackwardHalf {
  /// Puts those of the block's own steps among its ports. With none, it only advances the traces.
  std::function<void(TapedBlock&, PortSet&)> stage_output_grads;
  PortSet* gradients = nullptr;
  /// Set if they are wanted.
  std::function<void(StepRange, const Array&)> take_input_grads;
  bool keeps_traces = true;
  PenaltyWeights penalty_weights;
};

/// Calls `work`, which runs backward halves, and then returns the stream to its present states and
/// random numbers.
void go_back_in_time(Engine& engine, Stream& stream, const std::function<void()>& work);
void run_backward_half(Engine& engine, TapedBlock& block, Stream& stream,
                       const BackwardHalf& wanted, const std::function<void()>& poll);

class Tapes {
 public:
  Tapes(Engine& engine, Stream& stream, Stream& fresh, ReturnedGradients& gradients)
      : engine_(engine), stream_(stream), fresh_(fresh), gradients_(gradients) {}

  /// `run` makes the pass. With `carry`, no tape may be open.
  Result forward(const TapeOptions& options, bool carry,
                 const std::function<Result(TapedCall&)>& run);
  Result backward(const Tape& tape, const TensorView& output_grads,
                  const std::function<void()>& poll);
  /// The same, with all gradients on the device.
  Result backward(const Tape& tape, const DeviceTensor& output_grads,
                  const std::function<void()>& poll);
  /// Before anything else uses the stream's traces, or changes the parameters.
  void close() {
    if (open_ != nullptr) close_open_tape();
  }

 private:
  TapedCall& unused_call();
  TapedCall& find(const Tape& tape);
  void close_open_tape();
  /// Runs the backward halves with the traces of `stream`, whose states stay as they are. With no
  /// gradient, it only advances those traces.
  void replay(TapedCall& call, Stream& stream, BackwardHalf wanted,
              const std::function<void()>& poll);
  /// The same, on the traces that the call began with. It returns how to scale the gradients.
  ReturnedGradients::Wanted differentiate(TapedCall& call, BackwardHalf wanted,
                                          const std::function<void()>& poll);

  Engine& engine_;
  Stream& stream_;
  Stream& fresh_;
  ReturnedGradients& gradients_;
  std::list<TapedCall> calls_;
  TapedCall* open_ = nullptr;
};

}  // namespace spiketrace
