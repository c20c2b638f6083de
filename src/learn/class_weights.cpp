#include "learn/class_weights.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/fail.h"
#include "learn/accuracy.h"

namespace spiketrace {

ClassWeights::ClassWeights(std::vector<double> weights, const Dims& output_dims)
    : weights_(std::move(weights)) {
  if (weights_.empty()) return;
  if (output_dims != Dims{std::ssize(weights_)}) {
    fail("there are {} class weights, and the output has shape {}; give one for each class",
         weights_.size(), to_string(output_dims));
  }
  double least = INFINITY;
  for (const double weight : weights_) {
    if (!(std::isfinite(weight) && weight >= 0))
      fail("a class weight is {}; give 0 or more", weight);
    if (weight > 0) least = std::min(least, weight);
  }
  if (std::isinf(least)) fail("all class weights are 0; give at least one class a positive weight");
  // A mean divides by at least 1, so this keeps it independent of the weights' scale.
  for (double& weight : weights_) weight /= least;
}

Batch ClassWeights::apply(Batch batch) {
  const Dims leading = leading_dims(batch.inputs);
  // The learner says what is wrong with these.
  const bool is_malformed =
      leading.size() < 2 || !batch.targets || (batch.mask && batch.mask->dims != leading);
  if (weights_.empty() || is_malformed) return batch;
  const Dims& dims = batch.targets->dims;
  if (dims != leading && dims != Dims{leading[1]}) {
    fail(
        "class weights need a label for each sample or step, and the targets have shape {}; leave "
        "the weights out",
        to_string(dims));
  }
  const std::vector<double> labels = Tensor(*batch.targets, DType::float64).to_doubles();
  mask_ = batch.mask ? Tensor(*batch.mask, DType::float64) : Tensor::full(leading, 1);
  const std::span<double> mask = mask_.values<double>();
  for (std::size_t k = 0; k < mask.size(); ++k) {
    if (mask[k] == 0) continue;
    const double label = labels[k % labels.size()];
    if (!(label >= 0 && label < std::ssize(weights_) && label == std::floor(label)))
      fail("the label {} has no class weight; give labels from 0 to {}", label,
           weights_.size() - 1);
    mask[k] *= weights_[static_cast<std::size_t>(label)];
  }
  batch.mask = mask_.view();
  return batch;
}

}  // namespace spiketrace
