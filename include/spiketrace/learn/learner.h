#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "spiketrace/base/snapshot.h"
#include "spiketrace/compiler/report.h"
#include "spiketrace/compiler/rule.h"
#include "spiketrace/graph/loss.h"
#include "spiketrace/graph/module.h"
#include "spiketrace/learn/batch.h"
#include "spiketrace/learn/optimizer.h"
#include "spiketrace/runtime/devices.h"
#include "spiketrace/runtime/execution_trace.h"
#include "spiketrace/sum_product/program_loss.h"

namespace spiketrace {

struct CompileOptions {
  Rule rule;
  /// float32 or float64.
  DType dtype = DType::float32;
  /// Steps swept at once. It changes speed, memory and rounding, and is best left unset.
  std::optional<std::int64_t> block;
  DeviceOptions device;
  /// Trains for CSourceOptions::int8: the model runs with its matrices rounded to 8 bits, while the
  /// parameters stay real and learn. It is saved with the model.
  bool int8 = false;
};

/// Replaces each number by its sum over all the processes that train one model together.
using SumAcross = std::function<void(std::span<double>)>;

enum class Reduction { mean, sum };

struct CallOptions {
  /// `mean` divides the loss and gradient by max(sum of the mask, 1).
  Reduction reduction = Reduction::mean;
  /// Continues from the learner's state and traces, and keeps them. Otherwise the call starts
  /// fresh and leaves them alone.
  bool carry = false;
  /// False leaves Result::outputs empty, so that memory does not grow with the sequence.
  bool keep_outputs = true;
  /// Paths of states, and names given to `record`, whose values to return for every step.
  std::vector<std::string> record;
  /// The same names, for Result::spikes.
  std::vector<std::string> record_spikes;
  /// Sees each block's outputs, [steps, batch, ...] in the learner's dtype, as they are made.
  std::function<void(std::int64_t first_step, const TensorView& outputs)> on_outputs;
  /// Called often, on the calling thread. It may throw to stop the call, which leaves the learner
  /// as it was after the last whole block.
  std::function<void()> poll;
  /// Leaves the outputs in a GPU's memory, as they are anyway where the input is a DeviceTensor.
  bool outputs_on_device = false;
  /// The very object that the next call will get as its input. A GPU takes in its first block while
  /// this call computes, so it must not change meanwhile.
  std::shared_ptr<const Input> upcoming;
  /// Joins the gradients before each update. Every process must give as many steps.
  SumAcross sum_across;
  /// Leaves the gradient in a GPU's memory, as Result::device_grads.
  bool grads_on_device = false;
};

/// What Learner::forward keeps for its backward. The learner reuses that memory once no pointer to
/// the tape is left.
class Tape;

struct TapeOptions {
  /// Lets backward give Result::input_grads. Under an online rule they are exact only within a
  /// window.
  bool input_grads = false;
  /// False runs the model as `run` does, so without dropout.
  bool training = true;
};

struct StepOptions {
  /// [batch]: the weight of each sample's loss. A target under a weight of 0 is ignored.
  std::optional<TensorView> mask;
  /// As in CallOptions. Each value is [batch, ...].
  std::vector<std::string> record;
  /// False runs the model as `run` does, so without dropout. It still keeps traces and learns.
  bool training = true;
};

struct PredictOptions {
  /// How many later steps may be predicted before this one's target comes.
  std::int64_t max_delay = 64;
  /// As in StepOptions.
  std::vector<std::string> record;
  bool training = true;
};

/// Where a value was not zero: one entry for each spike, in order of step, sample and neuron.
struct SpikeRecord {
  std::vector<std::int64_t> steps;
  std::vector<std::int32_t> samples;
  /// Flat indices.
  std::vector<std::int32_t> neurons;
};

struct Result {
  double loss = 0;
  /// The sum of the mask: how many sample-steps were scored.
  double weight = 0;
  /// [time, batch, ...]
  Tensor outputs;
  /// In place of `outputs`, where they stay on the device.
  std::optional<DeviceTensor> device_outputs;
  NamedTensors grads;
  NamedTensors recorded;
  std::map<std::string, SpikeRecord> spikes;
  /// From Learner::forward.
  std::shared_ptr<const Tape> tape;
  /// [time, batch, ...], from the backward of a tape that was made for them.
  Tensor input_grads;
  /// In place of `grads` and `input_grads`, where they stay on the device.
  DeviceTensors device_grads;
  std::optional<DeviceTensor> device_input_grads;
};

/// A compiled model, with its parameters, the state of its stream and its optimiser. It serves
/// every batch size and sequence length. Use it from one thread at a time.
class Learner {
 public:
  /// Traces `model` on inputs of shape [batch, ...], and compiles it. `loss` may be empty.
  Learner(Module& model, const TracingShape& inputs, Loss loss, const CompileOptions& options = {});
  /// Continues from a snapshot. `rule`, if given, replaces the stored one and drops its traces.
  explicit Learner(const Snapshot& snapshot, const DeviceOptions& device = {},
                   const std::optional<Rule>& rule = std::nullopt);
  Learner(Learner&&) noexcept;
  Learner& operator=(Learner&&) noexcept;
  ~Learner();

  /// Simulates. With `carry` it clears the traces, since they would miss these steps.
  Result run(const Input& inputs, const CallOptions& options = {});
  /// Simulates and gives the loss, without a gradient.
  Result evaluate(const Batch& batch, const CallOptions& options = {});
  /// The loss and its gradient under the rule. A window ends where the call ends.
  Result grad(const Batch& batch, const CallOptions& options = {});
  /// The gradient of a loss computed elsewhere, from dLoss/dOutput [time, batch, ...].
  Result backward(const Input& inputs, const TensorView& output_grads,
                  const CallOptions& options = {});
  /// The same in two halves, for a loss that needs the outputs first. This gives them, and a tape.
  Result forward(const Input& inputs, const CallOptions& options = {},
                 const TapeOptions& tape = {});
  /// The gradient at that call's very states and random numbers, without running the model again.
  /// The parameters must not have changed. `poll` is as in CallOptions.
  Result backward(const Tape& tape, const TensorView& output_grads,
                  const std::function<void()>& poll = {});
  /// The same with no copy through the host: it takes and leaves all gradients on the GPU.
  Result backward_on_device(const Tape& tape, const DeviceTensor& output_grads,
                            const std::function<void()>& poll = {});
  /// Takes the gradient and updates the parameters, at `rate_scale` times the learning rate.
  Result train(const Batch& batch, const CallOptions& options = {}, double rate_scale = 1);
  /// One step of the learner's stream, on arrays with no time axis. It trains if an optimiser is
  /// set, and otherwise returns the gradient of this step's loss. With no target, or the label -1,
  /// it only advances states and traces. A window of k updates every k steps; bptt sees one step.
  Result step(const TensorView& input, const std::optional<TensorView>& target = std::nullopt);
  /// The same, with options. It overwrites the arrays of a `result` that an earlier step filled, so
  /// that a loop need not allocate.
  void step(const TensorView& input, const std::optional<TensorView>& target,
            const StepOptions& options, Result& result);
  /// The first half of a step: its outputs. `learn` may give its target later, or never.
  Result predict(const TensorView& input, const PredictOptions& options = {});
  /// The second half, for the step that was predicted `delay` steps before the latest. Targets must
  /// come in the order of their steps. The result has no outputs.
  Result learn(const TensorView& target, std::int64_t delay = 0,
               const std::optional<TensorView>& mask = std::nullopt);

  /// Keeps the moments if the new optimiser has the old one's name and thaws nothing. If it freezes
  /// other parameters than the old one, the stream's traces start again from zero.
  void set_optimizer(const Optimizer& optimizer);
  std::optional<Optimizer> optimizer() const;
  /// One update of the optimiser, with a gradient for all that are not frozen. What `update_every`
  /// has gathered meanwhile is applied first.
  void apply(const NamedTensors& grads);
  void set_loss(Loss loss);
  /// In place of that. It serves evaluate, grad and train, whose results then count groups where
  /// they counted steps. With `carry`, the rules remember the call before.
  void set_program_loss(const ProgramLoss& loss);
  std::optional<ProgramLoss> program_loss() const;
  bool has_loss() const;
  /// Traces the loss for targets like these, as any call with them would. A snapshot holds the
  /// loss as it was last traced.
  void trace_loss(const Batch& batch);

  NamedTensors parameters() const;
  /// Replaces those named. If one is refused, none changes.
  void set_parameters(const NamedTensors& values);
  /// The same two, with copies that stay on the learner's GPU.
  DeviceTensors device_parameters() const;
  void set_device_parameters(const DeviceTensors& values);

  /// The stream's states, each [batch, ...]. Empty before the stream's first step.
  NamedTensors state() const;
  /// Replaces those named, and leaves the traces as they are.
  void set_state(const NamedTensors& values);
  /// Ends the stream. The next one may have another batch size.
  void reset();
  /// Returns these samples to their initial state, with no traces.
  void reset(const std::vector<std::int64_t>& samples);

  /// The share of training that is done, from 0 to 1, which scheduled constants follow. It starts
  /// at 0, and `fit` moves it.
  double completion() const;
  void set_completion(double share);

  /// Starts the model's random numbers again. They go on from call to call, and begin with seed 0.
  void reseed(std::uint64_t seed);

  Snapshot snapshot() const;
  /// Entries that are not the learner's own, such as a recipe. They come from the snapshot that it
  /// was made from, and go into each that it makes.
  const Snapshot& extras() const;
  /// Skips any entry under a name that a learner itself uses.
  void set_extras(const Snapshot& entries);

  const CompileOptions& options() const;
  /// One sample's input and output at one step.
  const Dims& input_dims() const;
  const Dims& output_dims() const;
  std::shared_ptr<const TraceGraph> graph() const;
  CompilationReport report() const { return CompilationReport(graph()); }
  /// Of the last call.
  ExecutionTrace execution_trace() const;
  /// Of all that the learner has done, up to the end of that call.
  ExecutionTrace total_execution_trace() const;

 private:
  friend class AccuracyCounter;
  bool predicts_by_largest_output(const Batch& batch);

  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace spiketrace
