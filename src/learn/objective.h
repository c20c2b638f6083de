#pragma once

#include <map>

#include "compiler/driver.h"
#include "spiketrace/graph/loss.h"
#include "spiketrace/learn/batch.h"

namespace spiketrace {

/// A learner's loss. The shape of its targets is known only when some arrive, so it is traced then,
/// once for each shape.
class Objective {
 public:
  /// With no `loss`, it keeps the one that the step was saved with, if any.
  Objective(const Step& model, const LearningRule& rule, Loss loss);

  bool exists() const { return loss_ || latest_ != nullptr; }

  void require_loss() const;
  /// The model with its loss as that was last traced, or null.
  const Step* latest() const { return latest_; }

  struct Reading {
    /// The model with its loss.
    const Step* step;
    /// [time, batch, ...]
    TensorView targets;
  };
  /// Works out whether the targets are per step or per sample.
  Reading read(const Batch& batch, std::int64_t steps, std::int64_t samples);

  /// For a step that `read` gave, with labels as its targets: see largest_output_is_prediction.
  bool predicts_by_largest_output(const Step& step);

  /// The model, with its loss if there is one.
  const Step& to_save();

 private:
  const Step& step_with_loss(const Dims& target_dims);
  bool accepts(const Dims& target_dims);

  const Step* model_;
  bool is_modulator_;
  Loss loss_;
  std::map<Dims, Step> steps_with_loss_;
  std::map<const Step*, bool> predicts_by_largest_;
  const Step* latest_ = nullptr;
};

}  // namespace spiketrace
