#pragma once

#include "learn/objective.h"
#include "learn/program_objective.h"
#include "learn/step_runner.h"

// A stream must answer each input at once, but often cannot learn from it yet: its target may come
// later, or its window may not be full. So the stream's traces may lag behind its states. Each step
// is first only simulated, and goes into a backlog with the states that it began from. When enough
// steps are ready for a block, that block is run again from those states, now with traces and with
// the present weights, and then the stream returns to where it was.
//
// A step that has its target and needs no others does both in one run.
namespace spiketrace {

/// Takes a learner's stream one step at a time. See Learner for the first three calls.
class Stepper {
 public:
  /// `program` and `updater` are the learner's, which may come and go.
  Stepper(Engine& engine, Objective& objective, const std::optional<ProgramObjective>& program,
          Stream& stream, const std::unique_ptr<Updater>& updater, ReturnedGradients& gradients)
      : engine_(engine),
        objective_(objective),
        program_(program),
        stream_(stream),
        updater_(updater),
        runner_(engine, stream, updater, gradients, backlog_) {}

  void step(const TensorView& input, const std::optional<TensorView>& target,
            const StepOptions& options, Result& result);
  void predict(const TensorView& input, const PredictOptions& options, Result& result);
  void learn(const TensorView& target, std::int64_t delay, const std::optional<TensorView>& mask,
             Result& result);

  /// Before the weights, the optimiser or the loss change from outside: learns from all the steps
  /// that are ready, which ends their window.
  void catch_up();
  /// Before another call takes the stream on: gives up on all targets still to come.
  void settle();
  /// After its states have been changed from outside.
  void interrupt();
  void restart(const std::vector<std::int64_t>& samples);
  void end();

  /// The model with the loss that waiting targets are for, or null.
  const Step* step_of_targets() const { return backlog_.step_of_targets(); }
  void save(NamedTensors& arrays) const;
  void restore(const NamedTensors& arrays);

 private:
  using Purpose = StepRunner::Purpose;

  /// With no loss, a step only simulates, as `run` does.
  bool has_loss() const { return program_ || objective_.exists(); }
  const Step& current_step() const;
  StepData& read_input(const TensorView& input, std::span<const std::string> record, bool training);
  void read_target(const TensorView& target, const std::optional<TensorView>& mask,
                   std::int64_t samples);
  /// Than the one that has just been read.
  bool has_targets_of_another_shape() const;
  void take_target(StepData& step, Result& result);
  /// Runs the step that was prepared, which joins the backlog if the learner has a loss.
  void simulate(std::span<const std::string> record, Result& result);
  /// Makes ready the step this far behind the latest, and those before it, and learns what it can.
  void accept(std::int64_t delay, bool wants_loss, Result& result);
  /// How many steps the next block should have.
  std::int64_t block_length();
  /// Learns from the steps that are ready: in whole blocks, or else from all of them.
  void learn_from_ready(bool only_whole_blocks, Result& result);
  /// Runs steps of the backlog from the states that they began with.
  double replay(Purpose purpose, std::int64_t first, std::int64_t count, Result& result);
  void restart_traces(const std::vector<std::int64_t>& samples);
  /// After a step that the traces will never take.
  void drop_traces();

  Engine& engine_;
  Objective& objective_;
  const std::optional<ProgramObjective>& program_;
  Stream& stream_;
  const std::unique_ptr<Updater>& updater_;
  Backlog backlog_;
  StepRunner runner_;
  /// The target that has just been checked.
  StepTarget target_;
  /// The stream's states, during a replay.
  StateRecord present_;
};

}  // namespace spiketrace
