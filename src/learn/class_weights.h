#pragma once

#include <vector>

#include "spiketrace/learn/batch.h"

namespace spiketrace {

/// Weighs each step's loss by its label. That goes into the mask, and so serves any loss.
class ClassWeights {
 public:
  /// With no weights, it leaves batches as they are.
  ClassWeights(std::vector<double> weights, const Dims& output_dims);

  /// The result views this object, until the next call.
  Batch apply(Batch batch);

 private:
  std::vector<double> weights_;
  Tensor mask_;
};

}  // namespace spiketrace
