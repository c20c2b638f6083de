#pragma once

#include "learn/backlog.h"
#include "learn/engine.h"
#include "learn/returned_gradients.h"

namespace spiketrace {

/// Runs a few steps of a learner's stream as one block. It does for them what run_pass does for a
/// sequence, but allocates nothing.
class StepRunner {
 public:
  enum class Purpose : std::uint8_t {
    simulate,  ///< advances the states
    learn,     ///< advances the states and the traces, and takes the gradient
    score,     ///< only gives the loss
    try_out,   ///< only gives the loss and the gradient
  };

  struct Block {
    Purpose purpose = Purpose::learn;
    /// The model, with its loss if the steps have targets.
    const Step* step = nullptr;
    /// Their places in the backlog.
    std::int64_t first = 0;
    std::int64_t count = 1;
    /// If set, the block has one step, and this gets its outputs and the values in `record`.
    Result* result = nullptr;
    std::span<const std::string> record;
  };

  /// `updater` is the learner's, which may be null.
  StepRunner(Engine& engine, Stream& stream, const std::unique_ptr<Updater>& updater,
             ReturnedGradients& gradients, const Backlog& backlog)
      : engine_(engine),
        stream_(stream),
        updater_(updater),
        gradients_(gradients),
        backlog_(backlog),
        ports_(engine.block_ports()) {}

  /// Runs from the stream's present states, and returns the mean loss. A gradient goes to the
  /// updater, which applies it when it is due, or else into `grads`.
  double run(const Block& block, NamedTensors& grads);

 private:
  /// Where a block's gradient goes.
  enum class Route : std::uint8_t { none, returned, gathered, descent, factored };

  const StepData& step_at(const Block& block, std::int64_t t) const {
    return backlog_[block.first + t];
  }
  BlockTask task_for(const Block& block);
  bool is_whole_update(const Block& block) const;
  bool arrange_matrices(const Block& block);
  Route route_for(const Block& block, const BlockTask& task);
  bool stage_inputs(const Block& block);
  void stage_targets(const Block& block, double scale);
  double collect_loss(const Block& block) const;
  void require_sound_states(const Block& block);
  void update(const Block& block, Route route, const CompiledBlock& compiled, double weight);
  void deliver(const Block& block) const;
  void copy_out(const PortName& port, const Dims& dims, Tensor& to) const;

  Engine& engine_;
  Stream& stream_;
  const std::unique_ptr<Updater>& updater_;
  ReturnedGradients& gradients_;
  const Backlog& backlog_;
  PortSet& ports_;
  PortName input_{ports::kInput}, input_bits_{ports::kInputBits}, output_{ports::kOutput};
  PortName target_{ports::kTarget}, weight_{ports::kWeight}, loss_{ports::kLoss};
};

}  // namespace spiketrace
