#include "learn/accuracy.h"

#include <algorithm>
#include <functional>

#include "base/dispatch.h"
#include "base/fail.h"
#include "base/strided.h"

namespace spiketrace {
namespace {

std::vector<double> to_doubles(const TensorView& array) {
  return Tensor(array, DType::float64).to_doubles();
}

}  // namespace

Dims leading_dims(const Input& inputs) {
  if (const auto* events = std::get_if<EventInput>(&inputs)) {
    return {events->steps, std::ssize(events->samples)};
  }
  const auto* array = std::get_if<TensorView>(&inputs);
  const Dims& dims = array != nullptr ? array->dims : std::get<DeviceTensor>(inputs).dims;
  return dims.size() < 2 ? dims : Dims{dims[0], dims[1]};
}

AccuracyCounter::AccuracyCounter(const Batch& batch, Learner& learner) : batch_(batch) {
  const Dims& output_dims = learner.output_dims();
  Dims per_step = leading_dims(batch.inputs);
  if (!batch.targets || is_float(batch.targets->dtype) || per_step.size() < 2) return;
  if (output_dims.empty() || output_dims.back() < 2) return;
  samples_ = per_step[1];
  classes_ = output_dims.back();
  labels_per_sample_ = element_count(output_dims) / classes_;
  per_step.insert(per_step.end(), output_dims.begin(), output_dims.end() - 1);
  const Dims per_sample(per_step.begin() + 1, per_step.end());

  if (batch.targets->dims == per_step && batch.per_step.value_or(true)) {
    labels_ = Labels::per_step;
  } else if (batch.targets->dims == per_sample && !batch.per_step.value_or(false)) {
    labels_ = Labels::per_sample;
    sums_.resize(samples_ * labels_per_sample_ * classes_);
    scored_.resize(samples_);
  }
  if (has_labels() && !learner.predicts_by_largest_output(batch)) labels_ = Labels::none;
}

void AccuracyCounter::see(std::int64_t first_step, const TensorView& outputs) {
  ensure(is_row_major(outputs), "a block's outputs are handed over in order");
  with_real_type(outputs.dtype, [&]<class T>(T) {
    take_steps({first_step, outputs.dims[0]}, static_cast<const T*>(outputs.data));
  });
}

template <class T>
void AccuracyCounter::take_steps(StepRange range, const T* output) {
  const std::int64_t width = labels_per_sample_ * classes_;
  std::vector<double> mask;
  std::vector<double> labels;
  if (batch_.mask) mask = to_doubles(steps_of(*batch_.mask, range));
  if (labels_ == Labels::per_step) labels = to_doubles(steps_of(*batch_.targets, range));
  for (std::int64_t row = 0; row < range.count * samples_; ++row, output += width) {
    if (batch_.mask && mask[row] == 0) continue;
    if (labels_ == Labels::per_step) {
      count(output, &labels[row * labels_per_sample_]);
    } else {
      double* sum = &sums_[(row % samples_) * width];
      std::transform(sum, sum + width, output, sum, std::plus());
      scored_[row % samples_] = true;
    }
  }
}

void AccuracyCounter::add_to(Score& score) {
  if (labels_ == Labels::per_sample) {
    const std::vector<double> labels = to_doubles(*batch_.targets);
    for (std::int64_t sample = 0; sample < samples_; ++sample) {
      const std::int64_t first = sample * labels_per_sample_;
      if (scored_[sample]) count(&sums_[first * classes_], &labels[first]);
    }
  }
  score.correct += correct_;
  score.predictions += predictions_;
}

template <class T>
void AccuracyCounter::count(const T* outputs, const double* labels) {
  for (std::int64_t i = 0; i < labels_per_sample_; ++i, outputs += classes_) {
    const auto predicted = std::max_element(outputs, outputs + classes_) - outputs;
    correct_ += static_cast<double>(predicted) == labels[i] ? 1 : 0;
    ++predictions_;
    if (on_prediction) on_prediction(static_cast<std::int64_t>(labels[i]), predicted);
  }
}

}  // namespace spiketrace
