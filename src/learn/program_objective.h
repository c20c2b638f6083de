#pragma once

#include "learn/tapes.h"
#include "sum_product/scorer.h"

namespace spiketrace {

/// A learner's program loss, with what that carries from call to call.
///
/// Its evidence comes after the outputs that it judges. So each block runs its forward half at
/// once, and its backward half, which also advances the traces, when all of its steps are settled.
/// The model runs once, and only the blocks that still wait are on tape.
class ProgramObjective {
 public:
  /// Runs a pass on the call's stream, as far as a learner does for any other.
  using RunPass = std::function<Result(Pass, const CallOptions&)>;

  /// One call. Without `gradients`, it only evaluates.
  struct Request {
    const Batch& batch;
    const CallOptions& options;
    std::int64_t steps, samples;
    Stream& stream;
    PortSet* gradients;
  };

  struct Outcome {
    /// It has no gradient in it.
    Result result;
    /// How many steps the gradients count as a sum over, which is at least 1. Under `mean`, they
    /// are those of the mean times this.
    double summed = 1;
  };

  ProgramObjective(ProgramLoss loss, Engine& engine);

  const ProgramLoss& loss() const { return loss_; }

  Outcome run(const Request& request, const RunPass& run_pass);

  /// Forgets what came before on the stream: for all samples, or for these.
  void reset() { log_beliefs_.clear(); }
  void reset(const std::vector<std::int64_t>& samples);

  void save(Snapshot& snapshot) const;
  void restore(const Snapshot& snapshot, Stream& stream);

 private:
  struct Scales {
    /// As in Outcome.
    double summed = 1;
    /// The model's penalty at a step weighs this times the mask.
    double of_penalty = 1;
  };

  Scales scales_for(const Request& request) const;
  void run_settled_blocks(const Request& request, const Scales& scales,
                          sum_product::Scorer& scorer);
  void update_label_means(const sum_product::Scorer& scorer, const SumAcross& sum_across);

  ProgramLoss loss_;
  Engine& engine_;
  sum_product::Infer infer_;
  TapedCall tape_;
  /// As in sum_product::Call.
  std::vector<double> log_beliefs_, label_means_;
};

}  // namespace spiketrace
