#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "learn/sequence_view.h"
#include "spiketrace/learn/batch.h"
#include "spiketrace/learn/fit.h"

namespace spiketrace {

/// [time, batch], or less where the input is malformed, which is the learner's to refuse.
Dims leading_dims(const Input& inputs);

/// Counts one batch's right predictions a block at a time, in memory that does not grow with the
/// sequence. It counts none unless the targets are class labels, and the learner's loss takes the
/// largest output for its prediction.
class AccuracyCounter {
 public:
  AccuracyCounter(const Batch& batch, Learner& learner);

  bool has_labels() const { return labels_ != Labels::none; }
  /// Takes reals [steps, batch, ..., classes], in row-major order.
  void see(std::int64_t first_step, const TensorView& outputs);
  /// Once every block has been seen.
  void add_to(Score& score);

  /// If set, it sees each label with its prediction.
  std::function<void(std::int64_t label, std::int64_t predicted)> on_prediction;

 private:
  enum class Labels { none, per_sample, per_step };

  template <class T>
  void take_steps(StepRange range, const T* output);
  /// Compares one sample's outputs with its labels.
  template <class T>
  void count(const T* outputs, const double* labels);

  const Batch& batch_;
  Labels labels_ = Labels::none;
  std::int64_t samples_ = 0;
  std::int64_t labels_per_sample_ = 0;
  std::int64_t classes_ = 0;
  /// For labels per sample: the outputs summed so far, and whether any step was unmasked.
  std::vector<double> sums_;
  std::vector<bool> scored_;
  std::int64_t correct_ = 0;
  std::int64_t predictions_ = 0;
};

}  // namespace spiketrace
