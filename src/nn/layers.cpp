#include "spiketrace/nn/layers.h"

#include <cmath>
#include <utility>

#include "nn/checks.h"
#include "spiketrace/graph/array.h"

namespace spiketrace::nn {
namespace {

Tensor initial_weight(std::int64_t inputs, std::int64_t outputs, Random random, double scale) {
  const Dims dims{positive("inputs", inputs), positive("outputs", outputs)};
  return random.normal(dims, at_least("weight_scale", scale, 0) / std::sqrt(inputs));
}

}  // namespace

Linear::Linear(std::int64_t inputs, std::int64_t outputs, Random random,
               const LinearOptions& options, SourceLocation where)
    : weight_(add("weight",
                  Param(initial_weight(inputs, outputs, random, options.weight_scale), where))) {
  if (options.bias) bias_ = add("bias", Param(Tensor(DType::float64, {outputs}), where));
  set_origin(std::move(where));
}

Value Linear::step(const Value& x) {
  const Value y = matmul(x, weight_);
  return bias_ ? y + *bias_ : y;
}

LeakyReadout::LeakyReadout(std::int64_t inputs, std::int64_t outputs, Random random,
                           const ReadoutOptions& options, SourceLocation where)
    : linear_(add("linear", std::make_shared<Linear>(inputs, outputs, random.fork(0),
                                                     options.linear, where))),
      leak_(add("leak", std::make_shared<Leak>(outputs, options.tau, random.fork(1), where))),
      y_(add("y", State({outputs}, {}, where))) {
  set_origin(std::move(where));
}

Value LeakyReadout::step(const Value& x) {
  const Value leak = leak_->factor();
  y_.set(leak * y_.value() + (1 - leak) * (*linear_)(x));
  return y_.value();
}

Gru::Gru(std::int64_t inputs, std::int64_t size, Random random, const LinearOptions& options,
         SourceLocation where)
    : h_(add("h", State({positive("size", size)}, {}, where))) {
  const std::int64_t joined = element_count({positive("inputs", inputs)}) + size;
  const auto gate = [&](const char* name, std::uint64_t stream) {
    return add(name, std::make_shared<Linear>(joined, size, random.fork(stream), options, where));
  };
  update_ = gate("update", 0);
  reset_ = gate("reset", 1);
  candidate_ = gate("candidate", 2);
  set_origin(std::move(where));
}

Value Gru::step(const Value& x) {
  const Value h = h_.value();
  const Value g = sigmoid((*update_)(concatenate({x, h}, -1)));
  const Value r = sigmoid((*reset_)(concatenate({x, h}, -1)));
  h_.set((1 - g) * h + g * tanh((*candidate_)(concatenate({x, r * h}, -1))));
  return h_.value();
}

TimeAverage::TimeAverage(std::int64_t size, SourceLocation where)
    : sum_(add("sum", State({positive("size", size)}, {}, where))),
      steps_(add("steps", State({1}, {.dtype = DType::int64}, where))) {
  set_origin(std::move(where));
}

Value TimeAverage::step(const Value& x) {
  require_width(*this, x, sum_.dims()[0]);
  sum_.set(sum_.value() + x);
  steps_.set(steps_.value() + 1);
  return sum_.value() / steps_.value();
}

Sequential::Sequential(std::vector<std::shared_ptr<Module>> layers) : layers_(std::move(layers)) {
  for (std::size_t i = 0; i < layers_.size(); ++i) add(std::to_string(i), layers_[i]);
}

Value Sequential::step(const Value& x) {
  Value y = x;
  for (const std::shared_ptr<Module>& layer : layers_) y = (*layer)(y);
  return y;
}

}  // namespace spiketrace::nn
