#pragma once

#include "learn/engine.h"
#include "learn/input_feed.h"
#include "learn/target_feed.h"
#include "learn/updater.h"

namespace spiketrace {

struct TapedCall;

/// One call of a learner: a sequence taken block by block.
struct Pass {
  BlockTask::Goal goal = BlockTask::Goal::outputs;
  /// The model, with its loss where the goal needs one.
  const Step* step = nullptr;
  const InputFeed* inputs = nullptr;
  TargetFeed* targets = nullptr;
  const TensorView* output_gradient = nullptr;
  /// Whether to carry the traces along. A gradient needs it.
  bool traces = false;
  /// If set, it takes the gradient, and updates the parameters as its settings say.
  Updater* updater = nullptr;
  double rate_scale = 1;
  /// If set, only the forward half of each block runs, and the traces stay as they are.
  TapedCall* tape = nullptr;
  /// Called once a block is on that tape.
  std::function<void()> after_forward_half;
  /// Called on a GPU once the last block is queued, before anything waits for it.
  std::function<void()> after_last_launch;
};

/// Copies a block of a port into its steps of a [time, batch, ...] array.
void copy_steps_out(const Array& port, StepRange range, Tensor& sequence);

/// What is left to multiply a pass's gradient by. A mean is usually taken by scaling the mask, but
/// a synthesiser must always see its targets at one scale.
double late_scale(const Pass& pass, const CallOptions& options, const Engine& engine);

/// Runs the pass on `stream`, which has begun. Without an updater, the gradient is added to
/// `gradients`. The result has no gradient in it.
Result run_pass(const Pass& pass, const CallOptions& options, Engine& engine, Stream& stream,
                PortSet& gradients);

}  // namespace spiketrace
