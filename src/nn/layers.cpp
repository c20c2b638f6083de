#include "spiketrace/nn/layers.h"

#include <utility>

#include "nn/catalog.h"
#include "nn/checks.h"
#include "spiketrace/graph/array.h"

namespace spiketrace::nn {
namespace {

OptionList readout_options(ReadoutOptions& options) {
  return joined(linear_options(options.linear), {{"tau", &options.tau}});
}

}  // namespace

Blueprint readout_blueprint() { return entry<LeakyReadout>(readout_options)(); }

LeakyReadout::LeakyReadout(std::int64_t inputs, std::int64_t outputs, Random random,
                           const ReadoutOptions& options, SourceLocation where)
    : linear_(
          add("linear", std::make_shared<Linear>(inputs, outputs, random.fork(0),
                                                 checked(options, readout_options).linear, where))),
      leak_(add("leak", std::make_shared<Leak>(outputs, options.tau, random.fork(1), where))),
      y_(add("y", State({outputs}, {}, where))) {
  set_origin(std::move(where));
}

Value LeakyReadout::step(const Value& x) {
  const Value leak = leak_->factor();
  y_.set(leak * y_.value() + (1 - leak) * (*linear_)(x));
  return y_.value();
}

Pool::Pool(Kind kind, Dims window, Dims stride, SourceLocation where)
    : kind_(kind), window_(std::move(window)), stride_(std::move(stride)) {
  set_origin(std::move(where));
}

Value Pool::step(const Value& x) {
  return (kind_ == Kind::max ? max_pool : average_pool)(x, window_, stride_);
}

Value Flatten::step(const Value& x) { return reshape(x, {x.shape()[0], -1}); }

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
