#include "spiketrace/nn/losses.h"

#include <numeric>

#include "base/fail.h"
#include "spiketrace/graph/array.h"

namespace spiketrace::losses {
namespace {

Value sum_per_sample(const Value& x) {
  Axes axes(x.dims().size());
  std::iota(axes.begin(), axes.end(), -std::ssize(axes));
  return sum(x, axes);
}

}  // namespace

Value cross_entropy(const Value& logits, const Value& labels) {
  const Dims& dims = logits.dims();
  if (dims.empty() || labels.dims() != Dims(dims.begin(), dims.end() - 1)) {
    fail(
        "cross_entropy: the logits have shape {} and the labels {}; give integer labels in the "
        "logits' shape without its last axis",
        logits.shape().str(), labels.shape().str());
  }
  return -sum_per_sample(where(one_hot(labels, dims.back()), log_softmax(logits), 0));
}

Value squared_error(const Value& output, const Value& target) {
  const bool both_single = element_count(output.dims()) == 1 && element_count(target.dims()) == 1;
  if (output.dims() != target.dims() && !both_single) {
    fail("squared_error: the output has shape {} and the target {}; make them equal",
         output.shape().str(), target.shape().str());
  }
  return 0.5 * sum_per_sample(square(output - reshape(target, output.shape())));
}

}  // namespace spiketrace::losses
