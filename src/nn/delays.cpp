#include "spiketrace/nn/delays.h"

#include "graph/delays.h"
#include "nn/catalog.h"
#include "nn/checks.h"
#include "spiketrace/graph/array.h"

namespace spiketrace::nn {
namespace {

constexpr Range kDelays{1, 1 << 16, "from 1 to 65536"};

OptionList delayed_linear_options(DelayedLinearOptions& options) {
  return joined(linear_options(options.linear), delay_options(options));
}

Dims checked_weight_dims(std::int64_t inputs, std::int64_t outputs, std::int64_t max_delay) {
  if (max_delay < kDelays.lowest || max_delay > kDelays.highest)
    fail("max_delay is {}; give {} steps", max_delay, kDelays.wording);
  fitting(max_delay, positive("inputs", inputs));
  return {inputs, fitting(inputs, positive("outputs", outputs))};
}

Param initial_delays(const Dims& dims, std::int64_t max_delay, Random random,
                     const SourceLocation& where) {
  Tensor delays(DType::float64, dims);
  for (double& delay : delays.values<double>()) delay = max_delay * random.uniform();
  return {delays, 0, static_cast<double>(max_delay), where};
}

}  // namespace

OptionList delay_options(DelayedLinearOptions& options) {
  return {{"max_delay", &options.max_delay, kDelays},
          {"delay_per", Choice(options.delay_per, {"synapse", "source"})}};
}

Blueprint delayed_linear_blueprint() { return entry<DelayedLinear>(delayed_linear_options)(); }

DelayedLinear::DelayedLinear(std::int64_t inputs, std::int64_t outputs, Random random,
                             const DelayedLinearOptions& options, const SourceLocation& where)
    : Affine(checked_weight_dims(inputs, outputs, options.max_delay), 1, random, options.linear,
             where),
      delay_per_(options.delay_per),
      delay_(add("delay", initial_delays(
                              delay_per_ == DelayPer::source ? Dims{inputs} : Dims{inputs, outputs},
                              options.max_delay, random.fork(0), where))),
      past_(add("past", State({options.max_delay + 1, inputs}, {.trace = false}, where))),
      started_(add("started", State({1}, {.dtype = DType::boolean}, where))) {}

Value DelayedLinear::step(const Value& x) {
  const std::int64_t inputs = past_.dims()[1];
  if (x.dims() != Dims{inputs}) {
    fail("the layer at {} has {} inputs, but is given the shape {}; give it [batch, {}]",
         origin().str(), inputs, x.shape().str(), inputs);
  }
  const Value delay = clip(delay_, 0, static_cast<double>(past_.dims()[0] - 1));
  const Value lags = floor(delay + 0.5 * (1 - training()));
  // Where delays are rounded, this is 0, and still has their slope.
  const Value fraction = delay - where(training(), lags, detach(delay));
  const Value w = weight();
  if (delay_per_ == DelayPer::synapse) {
    const Value far = fraction * w;
    return biased(delayed_product(x, past_, started_, lags, stack({w - far, far}, 0)));
  }
  const Value far = reshape(fraction, {inputs, 1}) * w;
  const std::vector<Value> arrived = read_delayed(x, past_, started_, {lags, lags + 1});
  return biased(matmul(arrived[0], w - far) + matmul(arrived[1], far));
}

}  // namespace spiketrace::nn
