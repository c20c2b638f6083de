#pragma once

#include "compiler/factors.h"
#include "learn/factored/kernels.h"
#include "learn/updater.h"

namespace spiketrace::factored {

/// Whether each weight moves by its gradient times a number that its whole column shares, and so
/// stays where it is while its gradient is zero.
bool is_proportional(const Updater& updater, const FactoredMatrix& matrix);

/// An updater's formula and moments, for one matrix whose gradient is never stored.
template <class T>
class RowOptimizer {
 public:
  RowOptimizer(const FactoredMatrix& matrix, Updater& updater, T* weights);

  /// Begins an update, from the sum of the squared gradient in each column. `scales` get what to
  /// multiply each column's gradient by: if the optimiser is proportional, for the weights' change.
  void begin(const UpdateNumbers& numbers, const T* column_squares, T* scales);
  /// For any other, what to do with the scaled gradient.
  const OptimizerPass<T>& pass() const { return pass_; }

 private:
  const Kernels<T>& kernels_ = kernels<T>();
  const FactoredMatrix& matrix_;
  OwnSettings own_;
  bool is_proportional_;
  OptimizerPass<T> pass_;
  /// Only under neuron_rms has it a `square`.
  RmsPass<T> rms_;
  double square_gain_, decoupled_decay_;
};

}  // namespace spiketrace::factored
