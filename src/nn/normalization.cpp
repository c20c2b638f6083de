#include "spiketrace/nn/normalization.h"

#include <numeric>
#include <utility>

#include "graph/broadcast.h"
#include "graph/statistics.h"
#include "nn/catalog.h"
#include "nn/checks.h"
#include "spiketrace/graph/array.h"

namespace spiketrace::nn {
namespace {

constexpr double kLeastVariance = 1e-5;

OptionList running_options(RunningNormOptions& options) {
  return {{"momentum", &options.momentum, {kJustAboveZero, 1, "above 0 and at most 1"}}};
}

Param filled(std::int64_t size, double value, const SourceLocation& where) {
  return Param(Tensor::full({positive("size", size)}, value), where);
}

Tensor finite(const char* name, const TensorView& array) {
  Tensor values(array, DType::float64);
  for (const double value : values.values<double>()) {
    if (!std::isfinite(value)) fail("{} holds {}; give finite numbers", name, value);
  }
  return values;
}

}  // namespace

Blueprint running_norm_blueprint() { return entry<RunningNorm>(running_options)(); }

LayerNorm::LayerNorm(std::int64_t size, SourceLocation where)
    : gain_(add("gain", filled(size, 1, where))), bias_(add("bias", filled(size, 0, where))) {
  set_origin(std::move(where));
}

Value LayerNorm::step(const Value& x) {
  require_last_size(*this, x, gain_.initial().size());
  const Value centred = x - mean(x, {-1}, true);
  return gain_ * centred / sqrt(mean(square(centred), {-1}, true) + kLeastVariance) + bias_;
}

RmsNorm::RmsNorm(std::int64_t size, SourceLocation where)
    : gain_(add("gain", filled(size, 1, where))) {
  set_origin(std::move(where));
}

Value RmsNorm::step(const Value& x) {
  require_last_size(*this, x, gain_.initial().size());
  return gain_ * x / sqrt(mean(square(x), {-1}, true) + kLeastVariance);
}

RunningNorm::RunningNorm(std::int64_t size, const RunningNormOptions& options, SourceLocation where)
    : momentum_(checked(options, running_options).momentum),
      gain_(add("gain", filled(size, 1, where))),
      bias_(add("bias", filled(size, 0, where))),
      sum_(add("sum", filled(size, 0, where))),
      sum_of_squares_(add("sum_of_squares", filled(size, 0, where))),
      count_(add("count", filled(1, 0, where))) {
  set_origin(std::move(where));
}

Value RunningNorm::step(const Value& x) {
  require_last_size(*this, x, gain_.initial().size());
  Axes positions(x.dims().size() - 1);
  std::iota(positions.begin(), positions.end(), -std::ssize(x.dims()));
  const auto over_positions = [&](const Value& y) {
    return positions.empty() ? y : mean(y, positions);
  };
  // All three start at 0 and leak alike, so their ratios have no bias towards that start. The
  // squares are taken about the mean so far, which keeps their digits. The first update has no such
  // mean, and counts as a variance of 1.
  const Value count = track_mean(count_, 1, momentum_);
  const Value has_begun = count > 0;
  const Value share = 1 / where(has_begun, count, 1);
  const Value centre = share * track_mean(sum_, over_positions(x), momentum_);
  const Value squares = where(has_begun, over_positions(square(x - centre)), 1);
  const Value variance =
      where(has_begun, share * track_mean(sum_of_squares_, squares, momentum_), 1);
  return gain_ / sqrt(variance + kLeastVariance) * (x - centre) + bias_;
}

Scale::Scale(const TensorView& factor, const TensorView& offset, SourceLocation where)
    : factor_(finite("factor", factor)), offset_(finite("offset", offset)) {
  set_origin(std::move(where));
}

Value Scale::step(const Value& x) {
  for (const auto& [name, array] : {std::pair{"factor", factor_}, {"offset", offset_}}) {
    if (broadcast_layout(array.dims(), x.dims())) continue;
    fail("{} has shape {}, and the input {}; give one number, or one for each channel", name,
         to_string(array.dims()), x.shape().str());
  }
  return constant(factor_) * x + constant(offset_);
}

}  // namespace spiketrace::nn
