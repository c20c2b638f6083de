#include "learn/scoring.h"

#include <algorithm>

#include "base/copy_bytes.h"
#include "learn/accuracy.h"
#include "learn/lookahead.h"

namespace spiketrace {
namespace {

/// Puts a block of outputs among those of so many steps.
void keep_block(std::int64_t first_step, const TensorView& block, std::int64_t steps, Tensor& all) {
  if (first_step == 0) {
    Dims dims = block.dims;
    dims[0] = steps;
    all = Tensor(block.dtype, dims);
  }
  const Tensor copy(block);
  copy_bytes(copy.bytes(), all.bytes().data() + all.bytes().size() / steps * first_step);
}

}  // namespace

std::optional<double> Score::accuracy() const {
  if (predictions == 0) return std::nullopt;
  return static_cast<double>(correct) / predictions;
}

std::map<std::string, double> Score::metrics() const {
  std::map<std::string, double> means = metric_sums;
  for (auto& [name, value] : means) value /= static_cast<double>(samples);
  return means;
}

void measure(Learner& learner, const Batch& batch, CallOptions options, const Metrics& metrics,
             Score& total, const std::function<Result(const CallOptions&)>& call) {
  AccuracyCounter accuracy(batch, learner);
  Tensor outputs;
  options.keep_outputs = false;
  if (accuracy.has_labels() || !metrics.empty()) {
    options.on_outputs = [&](std::int64_t first_step, const TensorView& block) {
      if (accuracy.has_labels()) accuracy.see(first_step, block);
      if (!metrics.empty()) keep_block(first_step, block, leading_dims(batch.inputs)[0], outputs);
    };
  }
  const Result result = call(options);
  Score own;
  accuracy.add_to(own);
  const double samples = metrics.empty() ? 0 : leading_dims(batch.inputs)[1];
  std::vector<double> sums{result.loss * std::max(result.weight, 1.0), result.weight,
                           static_cast<double>(own.correct), static_cast<double>(own.predictions),
                           samples};
  for (const auto& [name, metric] : metrics) sums.push_back(samples * metric(outputs, batch));
  if (options.sum_across) options.sum_across(sums);

  auto sum = sums.begin();
  total.loss_sum += *sum++;
  total.weight += *sum++;
  total.correct += static_cast<std::int64_t>(*sum++);
  total.predictions += static_cast<std::int64_t>(*sum++);
  total.samples += static_cast<std::int64_t>(*sum++);
  for (const auto& [name, metric] : metrics) total.metric_sums[name] += *sum++;
}

Score score(Learner& learner, BatchSource& batches, const std::function<void()>& poll) {
  return score(learner, batches, {}, poll);
}

Score score(Learner& learner, BatchSource& batches, const Metrics& metrics,
            const std::function<void()>& poll) {
  Score total;
  batches.start(0);
  Lookahead pass(batches, learner);
  while (const Batch* batch = pass.next()) {
    measure(learner, *batch, {.poll = poll, .upcoming = pass.upcoming()}, metrics, total,
            [&](const CallOptions& call) { return learner.evaluate(*batch, call); });
  }
  return total;
}

}  // namespace spiketrace
